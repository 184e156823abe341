//! Files, folders and devices.

use std::sync::Arc;

use rhai::INT;

use super::{Api, Thrown, ask, ask_value, or_unit};
use crate::host::Host;
use crate::machine::{Fault, OrAbsent};
use crate::parse;
use crate::runtime::rhai::faults::throw;

pub(super) fn register(api: &mut Api) {
    api.section("Files");
    api.add("read(path)", "A file's text. Throws if it cannot be read.", |path: &str| ask(|host| host.read_text(path)));
    api.add("read_value(path)", "A file's text, trimmed, or `()` if it is absent.", |path: &str| {
        ask(|host| value(host, path).map(or_unit))
    });
    api.add(
        "read_int(path)",
        "A file's integer, decimal or `0x`, or `()` if it is absent. Anything else is `garbled`.",
        |path: &str| ask(|host| integer(host, path).map(or_unit)),
    );
    api.add("exists(path)", "Whether it is there, links followed. Throws if that cannot be told.", |path: &str| {
        ask(|host| Ok(host.stat(path).or_absent()?.is_some()))
    });
    api.add(
        "stat(path)",
        "`#{ kind, size, mode, uid, gid }`, or `()` if it is absent. `kind` is `file`, `folder`, `device`, `pipe` or `socket`.",
        |path: &str| ask_value(|host| host.stat(path).or_absent()),
    );
    api.add("list(path)", "The names in a folder, with numbers in numeric order.", |path: &str| {
        ask_value(|host| host.list(path))
    });
    api.add(
        "glob(pattern)",
        "The granted paths that match `*` and `?`, in the same order. A folder that is absent matches nothing. So does one that \
         is closed to this user, unless a grant names the place: then a pass becomes a warning, and with no match it throws `no-access`.",
        |pattern: &str| ask_value(|host| host.glob(pattern)),
    );
    api.add("link_target(path)", "A link's text, or `()` if it is absent or no link.", |path: &str| {
        ask_value(|host| host.link_target(path))
    });
    api.add("real_path(path)", "The path with every link resolved, or `()` if it is absent.", |path: &str| {
        ask_value(|host| host.real_path(path).or_absent())
    });
    api.add(
        "access(path, mode)",
        "Whether this user has the rights in `mode`, some of `\"rwx\"`. False if it is absent.",
        |path: &str, mode: &str| ask(|host| host.access(path, mode)),
    );
    api.add("free_space(path)", "The bytes that this user may still write there.", |path: &str| {
        ask_value(|host| host.free_space(path))
    });
    api.add(
        "try_temp_file(folder)",
        "Makes and removes a file there. Gives `#{ ok, errno, message }`.",
        |folder: &str| ask_value(|host| host.try_temp_file(folder)),
    );
    api.add("temp_dir()", "A new folder for this check, removed when the run ends.", || ask(Host::temp_dir));
    api.add("keep_temp_dir()", "Keeps that folder.", || ask(Host::keep_temp_dir));
    api.add(
        "try_open(device)",
        "Opens a device for reading and writing, and closes it. Gives `#{ ok, errno, message }`; `errno` is a name such as `\"EACCES\"`, or `()`.",
        |path: &str| ask_value(|host| host.try_open(path)),
    );

    api.section("Binary data");
    api.engine.register_type_with_name::<Bytes>("bytes");
    api.add("read_bytes(path)", "A file's bytes.", |path: &str| ask(|host| host.read(path).map(Bytes)));
    api.add(
        "read_device(device, offset, length)",
        "Up to `length` bytes of a device.",
        |path: &str, offset: INT, length: INT| -> Thrown<Bytes> {
            let (Ok(offset), Ok(length)) = (offset.try_into(), length.try_into()) else {
                return Err("read_device() needs an offset and a length that are not negative".into());
            };
            ask(|host| host.read_device(path, offset, length).map(Bytes))
        },
    );
    api.add("bytes.len", "How many there are.", |bytes: &mut Bytes| bytes.0.len() as INT);
    api.add("bytes.u8(offset)", "A byte. Reading past the end is `garbled`.", |bytes: &mut Bytes, at: INT| {
        bytes.number(at, 1)
    });
    api.add("bytes.u16(offset)", "A little-endian number.", |bytes: &mut Bytes, at: INT| bytes.number(at, 2));
    api.add("bytes.u32(offset)", "A little-endian number.", |bytes: &mut Bytes, at: INT| bytes.number(at, 4));
    api.add(
        "bytes.u64(offset)",
        "A little-endian number. It wraps, so all ones is -1.",
        |bytes: &mut Bytes, at: INT| bytes.number(at, 8),
    );
}

fn value(host: &Host, path: &str) -> Result<Option<String>, Fault> {
    Ok(host.read_text(path).or_absent()?.map(|text| text.trim().to_owned()))
}

fn integer(host: &Host, path: &str) -> Result<Option<INT>, Fault> {
    value(host, path)?.map(|text| parse::integer(&text).map_err(|fault| fault.about(path))).transpose()
}

/// Rhai's own blobs count against the array limit, so binary files stay behind a handle.
#[derive(Clone)]
struct Bytes(Arc<[u8]>);

impl Bytes {
    fn number(&self, offset: INT, width: usize) -> Thrown<INT> {
        let field = usize::try_from(offset).ok().and_then(|start| self.0.get(start..)?.get(..width));
        let field = field
            .ok_or_else(|| throw(Fault::garbled(format!("no field at offset {offset} of {} bytes", self.0.len()))))?;
        let mut padded = [0; 8];
        padded[..width].copy_from_slice(field);
        Ok(INT::from_le_bytes(padded))
    }
}
