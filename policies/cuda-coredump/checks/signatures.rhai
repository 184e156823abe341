// Reads the flag out of the driver's own warning.

import "lib/catalog" as catalog;
import "lib/release" as release;

fn unknown_flag(line) {
    let flag = line.capture(`flag '([^']*)'`) ?? "";
    let known = catalog::flags();
    let meant = if flag != "" { catalog::meant(flag, known.keys()) };
    let evidence = if flag in known {
        [`${flag} is known from ${release::named(known[flag])} on`]
    } else if meant != () {
        [`${flag} is probably ${meant}, misspelt`]
    };
    if evidence == () { #{ confidence: "possible" } } else { #{ confidence: "high", evidence: evidence } }
}
