//! Lays the layers of a description over one another.

use std::collections::BTreeMap;

use super::format::{Command, Identity, Layer, Missing, Replacement, Short, Variable};
use super::templates::Templates;
use super::tree::Tree;
use super::{Described, Rule};
use crate::host::ArgvPattern;
use crate::kernel_log::{Log, Record};
use crate::machine::{Origin, Output, Process, User};
use crate::{Error, Result, text};

const DEFAULT_NOW: jiff::Timestamp = jiff::Timestamp::constant(1_767_268_800, 0);
const DEFAULT_AGE: &str = "1m";

/// Takes each layer with the name of its file, the base first.
pub(super) fn build(layers: &[(String, Layer)]) -> Result<Described> {
    let contents = || layers.iter().map(|(_, layer)| layer);
    let templates = Templates::new(contents());
    let origin = Origin {
        hostname: contents().rev().find_map(|layer| layer.hostname.clone()).unwrap_or_else(|| "described".into()),
        now: contents().rev().find_map(|layer| layer.now).unwrap_or(DEFAULT_NOW),
        has_files: !contents().rev().find_map(|layer| layer.remote).unwrap_or_default(),
    };
    let mut machine = Described {
        origin,
        tree: Tree::new(),
        env: BTreeMap::new(),
        user: ordinary_user(),
        processes: BTreeMap::new(),
        commands: Vec::new(),
        log: Ok(Log::default()),
        perf_rules: Vec::new(),
    };
    for (file, layer) in layers {
        machine.lay(layer, &templates).map_err(|message| Error::invalid(file, message))?;
    }
    Ok(machine)
}

impl Described {
    fn lay(&mut self, layer: &Layer, templates: &Templates) -> Result<(), String> {
        self.lay_files(layer, templates)?;
        self.lay_log(layer, templates)?;
        for (name, variable) in &layer.env {
            match variable {
                Variable::Set(value) => self.env.insert(name.clone(), templates.render_once(value)?),
                Variable::Unset(_) => self.env.remove(name),
            };
        }
        self.user = with_identity(self.user.clone(), &layer.user);
        for described in &layer.process {
            self.processes.insert(described.pid, process(described, &self.user));
        }
        for command in &layer.command {
            let rule = self.rule(command, templates)?;
            self.commands.push(rule);
        }
        self.perf_rules.extend_from_slice(&layer.perf_event);
        Ok(())
    }

    fn lay_files(&mut self, layer: &Layer, templates: &Templates) -> Result<(), String> {
        for pattern in &layer.remove {
            templates.repeat(pattern)?.iter().for_each(|(pattern, _)| self.tree.remove(pattern));
        }
        let files = layer.files.iter().map(|(path, file)| (path.clone(), file));
        let in_folders = layer
            .folders
            .iter()
            .flat_map(|(folder, files)| files.iter().map(move |(name, file)| (format!("{folder}/{name}"), file)));
        for (path, Short(file)) in files.chain(in_folders) {
            for (path, repetition) in templates.repeat(&path)? {
                self.tree.add(&path, file, templates, &repetition)?;
            }
        }
        for (folder, _) in layer.folders.iter().filter(|(_, files)| files.is_empty()) {
            templates.repeat(folder)?.iter().for_each(|(folder, _)| self.tree.add_folder(folder));
        }
        Ok(())
    }

    fn lay_log(&mut self, layer: &Layer, templates: &Templates) -> Result<(), String> {
        if layer.clear_log {
            self.log = Ok(Log::default());
        }
        if let Some(failure) = &layer.log_error {
            self.log = Err(failure.0.clone());
        }
        let Ok(log) = &mut self.log else { return Ok(()) };
        for Short(line) in &layer.log {
            let age = text::parse_duration(line.age.as_deref().unwrap_or(DEFAULT_AGE))?;
            let unix_time = Some(self.origin.now.as_second() as f64 - age.as_secs_f64());
            for (message, _) in templates.repeat(&line.message)? {
                let lines = message.lines().map(str::trim).filter(|line| !line.is_empty());
                log.records.extend(lines.map(|line| Record { message: line.into(), unix_time, uptime: None }));
            }
        }
        Ok(())
    }

    fn rule(&self, command: &Command, templates: &Templates) -> Result<Rule, String> {
        let argv = command.argv.iter().map(|word| templates.render_once(word)).collect::<Result<Vec<_>, _>>()?;
        let named = text::command_line(&argv);
        let mut output = output(command, templates)?;
        if !command.replace.is_empty() && command.stdout.is_none() {
            let base = self.commands.iter().rev().find(|rule| rule.argv == argv || rule.pattern.matches(&argv));
            output.stdout =
                base.ok_or_else(|| format!("`replace` finds no earlier rule for `{named}`"))?.output.stdout.clone();
        }
        for Replacement { old, new, after } in &command.replace {
            let [old, new, after] = [old, new, after].map(|text| templates.render_once(text));
            let (old, after) = (old?, after?);
            let start = output.stdout.find(&after).and_then(|from| Some(from + output.stdout[from..].find(&old)?));
            let start = start
                .ok_or_else(|| format!("`replace` finds no `{old}` after `{after}` in the output of `{named}`"))?;
            output.stdout.replace_range(start..start + old.len(), &new?);
        }
        let pattern = ArgvPattern::new(&argv, &|_| None).ok_or("a command needs an `argv`")?;
        let error = command.error.clone().map(|failure| failure.0);
        Ok(Rule { argv, pattern, output, error, missing: matches!(command.missing, Missing::Program(true)) })
    }
}

fn output(command: &Command, templates: &Templates) -> Result<Output, String> {
    let render = |text: &Option<String>| templates.render_once(text.as_deref().unwrap_or_default());
    Ok(Output { stdout: render(&command.stdout)?, stderr: render(&command.stderr)?, ..plain_output(command) })
}

pub(super) fn plain_output(command: &Command) -> Output {
    let exited = !command.hang && !command.truncated && command.signal.is_none();
    Output {
        exit_code: exited.then(|| command.exit_code.unwrap_or_default()),
        signal: command.signal,
        stdout: command.stdout.clone().unwrap_or_default(),
        stderr: command.stderr.clone().unwrap_or_default(),
        timed_out: command.hang,
        truncated: command.truncated,
        missing: if let Missing::Libraries(names) = &command.missing { names.clone() } else { Vec::new() },
    }
}

fn ordinary_user() -> User {
    let limits =
        [("core", 0), ("memlock", 8 << 20), ("nofile", 1024)].map(|(name, limit)| (name.to_owned(), limit)).into();
    User {
        uid: 1000,
        gid: 1000,
        uids: [1000; 3],
        gids: [1000; 3],
        name: Some("user".into()),
        groups: Vec::new(),
        capabilities: Vec::new(),
        limits,
        cwd: Some("/home/user".into()),
    }
}

fn with_identity(base: User, identity: &Identity) -> User {
    let Identity { uid, gid, uids, gids, name, groups, capabilities, limits, cwd, .. } = identity.clone();
    let uids = uids.or(uid.map(|uid| [uid; 3])).unwrap_or(base.uids);
    let gids = gids.or(gid.map(|gid| [gid; 3])).unwrap_or(base.gids);
    User {
        uid: uids[0],
        gid: gids[0],
        uids,
        gids,
        name: name.or(base.name),
        groups: groups.unwrap_or(base.groups),
        capabilities: capabilities.unwrap_or(base.capabilities),
        limits: base.limits.into_iter().chain(limits).collect(),
        cwd: cwd.or(base.cwd),
    }
}

fn process(described: &Identity, owner: &User) -> Process {
    let user = with_identity(owner.clone(), described);
    let shown = !described.hidden;
    Process {
        pid: described.pid,
        name: described.name.clone().unwrap_or_default(),
        args: described.args.clone(),
        user: User {
            name: owner.name.clone().filter(|_| user.uid == owner.uid),
            cwd: user.cwd.clone().filter(|_| shown),
            ..user
        },
        env: shown.then(|| described.env.clone()),
        libraries: shown.then(|| described.libraries.clone()),
    }
}
