// Driver releases. The dump code is in the driver's libraries, so the driver decides what works, not the toolkit.

/// The CUDA version of the driver `version`, as `"13.0"` for `"580.105.08"`, or `()` if it is unknown or `()`.
fn cuda(version) {
    let versions = #{
        "440": "10.2", "450": "11.0", "455": "11.1", "460": "11.2", "465": "11.3", "470": "11.4", "495": "11.5",
        "510": "11.6", "515": "11.7", "520": "11.8", "525": "12.0", "530": "12.1", "535": "12.2", "545": "12.3",
        "550": "12.4", "555": "12.5", "560": "12.6", "565": "12.7", "570": "12.8", "575": "12.9", "580": "13.0",
        "590": "13.1", "595": "13.2", "610": "13.3", "615": "13.4",
    };
    if version != () { versions.get(series(version)) }
}

/// The series `first` (an integer) in words, as `"driver 580 (CUDA 13.0)"`. NVIDIA's manuals date by the latter.
fn named(first) {
    `driver ${first} (CUDA ${cuda(`${first}`)})`
}

/// The first number of `version`, as text.
fn series(version) {
    version.split(".")[0]
}

/// Whether `version` is known to be of the series `first` (an integer) or later. Either may be `()`.
fn since(version, first) {
    version != () && first != () && compare_versions(version, `${first}`) >= 0
}

/// Whether `version` is known to be older than the series `first`.
fn before(version, first) {
    version != () && first != () && !since(version, first)
}
