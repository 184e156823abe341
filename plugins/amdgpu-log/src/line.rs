//! The parts of one message.

const MOST_QUOTED_CHARS: usize = 160;

/// The message from its `driver address:` on. The host leaves a prefix that it does not know, such as pdsh's.
pub fn unprefixed(message: &str) -> &str {
    let mut spaces = message.match_indices(' ').map(|(at, _)| at);
    let names_device = |at: &usize| {
        message[at + 1..].split(' ').next().and_then(|word| word.strip_suffix(':')).is_some_and(is_address)
    };
    let Some(end) = spaces.find(names_device) else { return message };
    let prefix = message[..end].trim_end_matches(|c: char| c.is_ascii_alphanumeric() || "_-".contains(c));
    // Any other word before an address is a driver only if no message has begun.
    let is_driver = matches!(&message[prefix.len()..end], "amdgpu" | "pcieport")
        || prefix.trim_end().ends_with([':', ']']) && !crate::WORDS.iter().any(|word| message[..end].contains(word));
    if is_driver { &message[prefix.len()..] } else { message }
}

/// Whether the line is about a device that some other driver runs. PCIe ports may lead to a GPU.
pub fn is_foreign(message: &str) -> bool {
    let mut words = message.split(' ');
    let (driver, device) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
    device.strip_suffix(':').is_some_and(is_address) && !matches!(driver, "amdgpu" | "pcieport")
}

/// The first PCI address in the message.
pub fn address(message: &str) -> Option<&str> {
    message.split(' ').map(|word| word.trim_end_matches([':', ','])).find(|word| is_address(word))
}

fn is_address(word: &str) -> bool {
    let Some((domain, rest)) = word.split_once(':') else { return false };
    let fits = |(byte, shape): (u8, u8)| if shape == b'0' { byte.is_ascii_hexdigit() } else { byte == shape };
    (4..=8).contains(&domain.len())
        && domain.bytes().all(|byte| byte.is_ascii_hexdigit())
        && rest.len() == 7
        && rest.bytes().zip(*b"00:00.0").all(fits)
}

/// The message without the driver's name, address and event number, cut to a quotable length.
pub fn gist(message: &str) -> String {
    let mut rest = message.trim_end();
    while let Some(shorter) = without_prefix(rest) {
        rest = shorter.trim_start();
    }
    rest.chars().take(MOST_QUOTED_CHARS).collect()
}

fn without_prefix(text: &str) -> Option<&str> {
    if let Some(numbered) = text.strip_prefix('{') {
        return Some(numbered.split_once('}')?.1);
    }
    let (word, rest) = text.split_once(' ')?;
    let name = word.trim_end_matches(':');
    let is_prefix = matches!(name, "amdgpu" | "pcieport" | "kfd" | "[amdgpu]]" | "*ERROR*" | "AER")
        || name.starts_with("[drm")
        || is_address(name);
    is_prefix.then_some(rest)
}

/// The process that the message names, as `train.py (pid 4242)`.
pub fn process(message: &str) -> Option<String> {
    let (_, named) = message.split_once("process ").or_else(|| message.split_once("Process "))?;
    let (name, pid) = named.split_once(" pid ").unwrap_or((named, ""));
    let name: String = name.trim().chars().take(32).collect();
    let pid: String = pid.chars().take_while(char::is_ascii_digit).take(10).collect();
    match (name.is_empty(), pid.is_empty()) {
        (true, _) => None,
        (false, true) => message.contains("reset on process").then_some(name),
        (false, false) => Some(format!("{name} (pid {pid})")),
    }
}
