//! PCI addresses, which the driver spells in several ways.

use std::fmt;

/// Where a GPU or an NVSwitch is on the bus.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Address {
    domain: u32,
    bus: u32,
    device: u32,
    function: u32,
}

impl Address {
    /// Reads the address that `text` starts with. An Xid line leaves out the function, and an old one `PCI:` too.
    pub fn parse(text: &str) -> Option<Self> {
        let (domain, rest) = hex(text.strip_prefix("PCI:").unwrap_or(text))?;
        let (bus, rest) = hex(rest.strip_prefix(':')?)?;
        let (device, rest) = hex(rest.strip_prefix(':')?)?;
        let function = rest.strip_prefix('.').and_then(hex).map_or(0, |(function, _)| function);
        Some(Self { domain, bus, device, function })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:04x}:{:02x}:{:02x}.{:x}", self.domain, self.bus, self.device, self.function)
    }
}

fn hex(text: &str) -> Option<(u32, &str)> {
    let (digits, rest) = text.split_at_checked(text.bytes().take_while(u8::is_ascii_hexdigit).count())?;
    Some((u32::from_str_radix(digits, 16).ok()?, rest))
}
