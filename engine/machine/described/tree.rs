//! The files of a described machine, and who may use them.

use std::collections::BTreeMap;
use std::sync::Arc;

use wildmatch::WildMatch;

use super::format::{Command, File};
use super::templates::{Repetition, Templates};
use crate::machine::{Entry, Fault, FileKind, Metadata, User};
use crate::{limits, path};

pub(super) const READ: u32 = 4;
pub(super) const WRITE: u32 = 2;
pub(super) const SEARCH: u32 = 1;

#[derive(Clone)]
pub(super) struct Item {
    pub metadata: Metadata,
    pub link: Option<String>,
    pub contents: Arc<[u8]>,
    pub error: Option<Fault>,
    pub free: Option<u64>,
    pub load: Option<Box<Command>>,
}

impl Item {
    fn folder() -> Self {
        let metadata = Metadata { kind: FileKind::Folder, size: 0, mode: 0o755, uid: 0, gid: 0 };
        Self { metadata, link: None, contents: Arc::default(), error: None, free: None, load: None }
    }

    pub(super) fn entry(&self) -> Entry {
        self.link.clone().map_or(Entry::Node(self.metadata), Entry::Link)
    }

    pub(super) fn permit(&self, user: &User, rights: u32) -> Result<(), Fault> {
        let Metadata { kind, mode, uid, gid, .. } = self.metadata;
        let held = match () {
            () if user.uid == 0 => READ | WRITE | u32::from(kind == FileKind::Folder || mode & 0o111 != 0),
            () if user.uid == uid => mode >> 6,
            () if user.gid == gid || user.groups.contains(&gid) => mode >> 3,
            () => mode,
        };
        if held & rights == rights { Ok(()) } else { Err(Fault::errno(libc::EACCES)) }
    }
}

/// Items by their real path.
pub(super) struct Tree(BTreeMap<String, Item>);

impl Tree {
    pub(super) fn new() -> Self {
        Self(BTreeMap::from([("/".into(), Item::folder())]))
    }

    /// The item, if the user may search the folder that holds it.
    pub(super) fn find(&self, path: &str, user: &User) -> Result<&Item, Fault> {
        let absent = || Fault::errno(libc::ENOENT);
        self.0.get(path::parent(path)).ok_or_else(absent)?.permit(user, SEARCH)?;
        self.0.get(path).ok_or_else(absent)
    }

    /// The item, if the user may open it with these rights.
    pub(super) fn open(&self, path: &str, user: &User, rights: u32) -> Result<&Item, Fault> {
        let item = self.find(path, user)?;
        item.permit(user, rights)?;
        item.error.clone().map_or(Ok(item), Err)
    }

    pub(super) fn names(&self, folder: &str) -> Vec<String> {
        let prefix = path::join(folder, "");
        let below = self.0.range(prefix.clone()..).map_while(|(path, _)| path.strip_prefix(&prefix));
        below.filter(|name| !name.is_empty() && !name.contains('/')).map(Into::into).collect()
    }

    pub(super) fn add(
        &mut self,
        path: &str,
        file: &File,
        templates: &Templates,
        repetition: &Repetition,
    ) -> Result<(), String> {
        if !path.starts_with('/') || self.0.len() >= limits::DESCRIBED_ENTRIES {
            return Err(format!(
                "`{path}`: paths are absolute, and a machine has at most {} of them",
                limits::DESCRIBED_ENTRIES
            ));
        }
        let real = path::join(&self.resolve(path::parent(path)), path::file_name(path));
        let render = |text: &Option<String>| text.as_deref().map(|text| templates.render(text, repetition)).transpose();
        let mut contents = match (render(&file.text)?, file.size) {
            (Some(text), _) => text.into_bytes(),
            (None, Some(size)) => vec![file.fill; (size as usize).min(limits::FILE_BYTES + 1)],
            (None, None) => self.0.get(&real).map(|base| base.contents.to_vec()).unwrap_or_default(),
        };
        for values in &file.values {
            let bytes = values.bytes();
            let field = contents.get_mut(values.at..).and_then(|rest| rest.get_mut(..bytes.len()));
            field
                .ok_or_else(|| format!("`{path}`: the values at {} lie past its end", values.at))?
                .copy_from_slice(&bytes);
        }

        let kind = file.kind.unwrap_or_else(|| match self.0.get(&real) {
            _ if file.free.is_some() => FileKind::Folder,
            Some(base) if file.text.is_none() && file.size.is_none() => base.metadata.kind,
            _ => FileKind::File,
        });
        let mode = match (&file.mode, kind) {
            (Some(octal), _) => {
                u32::from_str_radix(octal, 8).map_err(|_| format!("`{path}`: the mode `{octal}` is not octal"))?
            }
            (None, FileKind::Folder) => 0o755,
            (None, FileKind::File) => 0o644,
            (None, _) => 0o666,
        };
        let item = Item {
            metadata: Metadata { kind, size: contents.len() as u64, mode, uid: file.uid, gid: file.gid },
            link: render(&file.link)?,
            contents: contents.into(),
            error: file.error.clone().map(|failure| failure.0),
            free: file.free,
            load: file.load.clone().map(Box::new),
        };
        self.add_folder(path::parent(&real));
        self.0.insert(real, item);
        Ok(())
    }

    pub(super) fn add_folder(&mut self, folder: &str) {
        let mut folder = &*self.resolve(folder);
        while !self.0.contains_key(folder) {
            self.0.insert(folder.into(), Item::folder());
            folder = path::parent(folder);
        }
    }

    pub(super) fn remove(&mut self, pattern: &str) {
        let mut found = vec![String::from("/")];
        for step in path::names(pattern).map(WildMatch::new) {
            let folders = found.iter().map(|folder| self.resolve(folder));
            found = folders
                .flat_map(|folder| {
                    self.names(&folder)
                        .into_iter()
                        .filter(|name| step.matches(name))
                        .map(move |name| path::join(&folder, &name))
                        .collect::<Vec<_>>()
                })
                .collect();
        }
        for path in found.iter().filter(|path| *path != "/") {
            // `0` is the character after `/`, so the range is everything beneath the path.
            self.0.extract_if(format!("{path}/")..format!("{path}0"), |_, _| true).for_each(drop);
            self.0.remove(path);
        }
    }

    /// Follows the links that are there, and takes the rest of the path as it is.
    pub(super) fn resolve(&self, path: &str) -> String {
        let mut pending: Vec<&str> = path::names(path).rev().collect();
        let (mut real, mut hops) = (String::from("/"), 0);
        while let Some(name) = pending.pop() {
            let next = if name == ".." { path::parent(&real).into() } else { path::join(&real, name) };
            match self.0.get(&next).and_then(|item| item.link.as_deref()).filter(|_| hops < limits::LINK_HOPS) {
                Some(target) => {
                    hops += 1;
                    pending.extend(path::names(target).rev());
                    if target.starts_with('/') {
                        real = "/".into();
                    }
                }
                None => real = next,
            }
        }
        real
    }
}
