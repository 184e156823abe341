// Where the Nsight programs are. Nothing else in the pack needs them.

fn installed() {
    let tools = ["ncu", "nsys"].map(|name| #{ name: name, path: locate(name) });
    let detail = tools.map(|tool| if tool.path == () { `${tool.name} was not found` } else { tool.path }).join("; ");
    if tools.all(|tool| tool.path == ()) { skip("neither ncu nor nsys was found") } else { pass(detail) }
}

private fn locate(name) {
    let in_path = (env("PATH") ?? "").split(":").filter(|folder| folder.matches(`\A/[^*?]*\z`));
    let usual = ["/usr/local/cuda/bin", "/opt/nvidia/nsight-compute/*", "/opt/nvidia/nsight-systems/*/bin"];
    for folder in in_path + usual {
        let newest = if !folder.starts_with("/proc/") { glob(`${folder}/${name}`).pop() };
        if newest != () {
            return newest;
        }
    }
}
