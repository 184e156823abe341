// Deciding what a message of the dynamic loader means on this machine. Each function takes the matching line.

import "gpucheck/libraries" as libraries;
import "lib/layout" as layout;
import "lib/loading" as loading;
import "lib/parts" as parts;
import "lib/paths" as paths;
import "lib/repair" as repair;
import "lib/root" as root;
import "lib/tooling" as tooling;

fn missing_dependency(line) {
    let name = line.capture(`([\w./+-]+)(?:: cannot open shared object file| => not found)`);
    if name == () {
        return #{ confidence: "possible" };
    }
    if "/" in name { missing_file(name) } else { missing_library(name) }
}

fn undefined_symbol(line) {
    let symbol = line.capture(`undefined symbol: ([^\s,]+)`) ?? "a symbol";
    let foreign = foreign_libraries();
    if foreign.is_empty() {
        return #{ confidence: "possible", cause: `libraries of different releases are mixed (${symbol} is undefined)` };
    }
    let evidence = foreign.map(|found| `${found.variable} holds ${found.entry}`);
    let variables = foreign.map(|found| found.variable).unique().join(" ");
    let cause = `the ROCm in ${foreign[0].tree} is mixed with ${root::find().path} (${symbol} is undefined)`;
    proven(cause, evidence) + #{ fix: `# Take the other ROCm out, or:${"\n"}unset ${variables}` }
}

fn symbol_version(line) {
    let version = line.capture(`(?:GLIBCXX|CXXABI|GLIBC)_[\d.]*\d`);
    let provider = line.capture(`(/\S+): version `);
    let diagnosis = confirmed(line, `${provider ?? "a system library"} is too old: it lacks ${version}`);
    if version.starts_with("GLIBC_") {
        return diagnosis + #{ fix: "# Install the ROCm build made for this distribution, or use a newer container." };
    }
    let conda = paths::named_by("CONDA_PREFIX");
    if conda == () {
        return diagnosis;
    }
    let from_conda = provider != () && paths::within(provider, conda) && paths::resolved(provider) != ();
    diagnosis + #{
        confidence: if from_conda { "high" } else { diagnosis.confidence },
        evidence: diagnosis.evidence + [`the conda environment ${conda} is active`],
        fix: "# Leave the environment with conda deactivate, or:\nconda install -c conda-forge libstdcxx-ng",
    }
}

fn wrong_elf_class(line) {
    let folder = paths::listed_in("LD_LIBRARY_PATH").find(|folder| folder.matches(`lib32|i[36]86`));
    if folder == () {
        return confirmed(line, `${subject(line)} is built for another word size than the program`);
    }
    proven(`the 32-bit folder ${folder} is on the library path`, [`LD_LIBRARY_PATH holds ${folder}`])
}

fn bad_file(line) {
    let file = subject(line);
    let diagnosis = confirmed(line, `${file} is damaged`);
    if !file.starts_with("/") || paths::resolved(file) == () {
        return diagnosis;
    }
    let size = stat(file).size;
    let elf_header_bytes = 64;
    if size < elf_header_bytes {
        diagnosis += #{ confidence: "high", evidence: [`it has ${plural(size, "byte")}`] };
    }
    let part = parts::named(file_name(file));
    if part != () && root::owns(file) {
        diagnosis.fix = repair::reinstall(part.owner);
    }
    diagnosis
}

// A library cut short after its headers kills the loader with SIGBUS, and no message.
fn crashed(line) {
    let evidence = foreign_libraries().map(|found| `${found.variable} holds ${found.entry}, of another ROCm`);
    if line.matches("SIGBUS|Bus error|signal 7") {
        let fix = "# Find it with dpkg --verify or rpm -Va, and reinstall what it came from.";
        return #{ confidence: "possible", cause: "a library's file is cut short", evidence: evidence, fix: fix };
    }
    #{ confidence: "possible", evidence: evidence }
}

// The loader searches for nothing when it is given a path, and a relative one depends on where the program ran.
private fn missing_file(path) {
    let fix = "# Correct the variable or option that gives this path, or restore the file.";
    if path.starts_with("/") && paths::resolved(paths::absolute(path)) == () {
        return proven(`${path} does not exist`, ["this user does not find it here either"]) + #{ fix: fix };
    }
    #{ confidence: "possible", cause: `${path} was out of the failing program's reach`, fix: fix }
}

private fn missing_library(name) {
    let found = libraries::locate(name)?.path;
    if found != () {
        return #{
            confidence: "possible",
            cause: `${name} was not on the library path of the program that failed`,
            evidence: [`here it is at ${found}`],
        };
    }
    let unseen = `the loader does not find ${name} here`;
    let folder = root::find().library_folders.find(|folder| paths::resolved(`${folder}/${name}`) != ());
    if folder != () {
        let fix = `export LD_LIBRARY_PATH=${quote(folder)}` + "${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}";
        return proven(`${name} is in ${folder}, which is not on the library path`, [unseen]) + #{ fix: fix };
    }
    if root::find().found && is_rocm_library(name) {
        let fix = repair::reinstall(parts::named(name)?.owner ?? "rocm");
        return proven(`the ROCm in ${root::find().path} has no ${name}`, [unseen]) + #{ fix: fix };
    }
    let fix = `# Install the package that provides ${name}, or add its folder to LD_LIBRARY_PATH.`;
    proven(`${name} is not installed, or not on the library path`, [unseen]) + #{ fix: fix }
}

private fn proven(cause, evidence) {
    #{ confidence: "high", cause: cause, evidence: evidence }
}

private fn confirmed(line, cause) {
    let message = line.capture(`\S+: (?:version .* not found|wrong ELF class|invalid ELF header|file too short)`);
    let attempt = loading::reproducing(message ?? line);
    if attempt == () {
        return #{ confidence: "possible", cause: cause, evidence: [] };
    }
    proven(cause, [`loading ${attempt.subject} here gives this message`])
}

private fn subject(line) {
    line.capture(`(\S+): (?:wrong ELF class|invalid ELF header|file too short)`) ?? "a library"
}

private fn is_rocm_library(name) {
    name.matches(`\Alib(roc|hsa|hip|amd|rccl|MIOpen)`)
}

private fn foreign_libraries() {
    let found = root::foreign_entries().filter(|entry| entry.variable == "LD_LIBRARY_PATH");
    for entry in tooling::libraries_in("LD_PRELOAD").filter(|path| is_rocm_library(file_name(path))) {
        let file = paths::resolved(paths::absolute(entry));
        if file != () && root::find().found && !root::owns(file) {
            found.push(#{ variable: "LD_PRELOAD", entry: entry, tree: layout::tree_of_library(file) });
        }
    }
    found
}
