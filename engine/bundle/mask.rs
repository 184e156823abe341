//! Hides values that look like secrets, in everything that a bundle holds.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

const MASK: &str = "[masked]";
/// A variable's value is sought elsewhere only if it is too long to be there by chance.
const LEAST_SECRET_BYTES: usize = 6;
const SECRET_NAME: &str = r"(?:passw(?:or)?d|passphrase|secret|token|credentials?|(?:api|access|private|auth|license)[_-]?key)(?:[_.-][a-z0-9_.-]*)?";

static NAME: LazyLock<Regex> = LazyLock::new(|| compile(&format!("(?:{SECRET_NAME}|_key|_pass|_auth)$")));
static FLAG: LazyLock<Regex> = LazyLock::new(|| compile(&format!("^--?[a-z0-9_-]*{SECRET_NAME}$")));

/// Each keeps its first group, and masks the rest of its match.
static SHAPES: LazyLock<[Regex; 5]> = LazyLock::new(|| {
    [
        &*format!(r#"((?:^|[\x00-\x2c:-@\[-^`{{-~])[a-z0-9_.-]*{SECRET_NAME}["']?[ \t]*[=:][ \t]*["']?)[!#-&(-+\--;=-Z^-z]+"#),
        r"(://[!-.0-9;-?A-~]+:)[!-.0-?A-~]+(@)",
        r"(\bbearer +)[a-z0-9._~+/=-]{12,}",
        r"()\b(?:gh[pousr]_[a-z0-9]{20,}|hf_[a-z0-9]{20,}|sk-[a-z0-9_-]{20,}|AKIA[a-z0-9]{16}|xox[abp]-[a-z0-9-]{10,}|eyJ[a-z0-9_-]{10,}\.[a-z0-9._-]{10,})",
        r"(-----BEGIN [a-z ]*PRIVATE KEY-----\s*)[a-z0-9+/=\s]+",
    ]
    .map(compile)
});

fn compile(pattern: &str) -> Regex {
    Regex::new(&format!("(?i-u){pattern}")).expect("the pattern is valid")
}

/// Knows the values of the secret-looking variables that were seen, wherever else they turn up.
#[derive(Default)]
pub(super) struct Mask {
    known: Vec<String>,
}

impl Mask {
    pub(super) fn learn(&mut self, name: &str, value: &str) {
        if value.len() >= LEAST_SECRET_BYTES && NAME.is_match(name) {
            self.known.push(value.into());
        }
    }

    pub(super) fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let mut text = Cow::from(text);
        for secret in &self.known {
            if text.contains(secret) {
                text = text.replace(secret, MASK).into();
            }
        }
        for shape in &*SHAPES {
            if let Cow::Owned(masked) = shape.replace_all(&text, format!("${{1}}{MASK}${{2}}")) {
                text = masked.into();
            }
        }
        text
    }

    pub(super) fn json(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.text(text).into_owned(),
            Value::Array(items) => {
                let mut follows_flag = false;
                for item in items {
                    let is_flag = item.as_str().is_some_and(|word| FLAG.is_match(word));
                    self.json_unless(std::mem::replace(&mut follows_flag, is_flag), item);
                }
            }
            Value::Object(map) => map.iter_mut().for_each(|(name, item)| self.json_unless(NAME.is_match(name), item)),
            _ => {}
        }
    }

    fn json_unless(&self, is_secret: bool, value: &mut Value) {
        match value {
            Value::String(text) if is_secret && !text.is_empty() => *text = MASK.into(),
            _ => self.json(value),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_go_and_the_text_around_them_stays() {
        let masked = |text| Mask::default().text(text).into_owned();
        assert_eq!(masked("ro iscsi_password=hunter2 iommu=pt"), "ro iscsi_password=[masked] iommu=pt");
        assert_eq!(masked(r#"{"api_key": "abc123", "n": 1}"#), r#"{"api_key": "[masked]", "n": 1}"#);
        assert_eq!(masked("https://me:hunter2@proxy:3128/"), "https://me:[masked]@proxy:3128/");
        for plain in [
            "TOKENIZERS_PARALLELISM=false",
            "/etc/passwd: Permission denied",
            "https://host:8080/a",
            "Xid (PCI:0000:04:00): 79",
        ] {
            assert_eq!(masked(plain), plain);
        }
    }

    #[test]
    fn a_secret_variable_is_masked_wherever_it_turns_up() {
        let mut mask = Mask::default();
        mask.learn("HF_TOKEN", "opaque-value");
        let mut json =
            serde_json::json!({ "HF_TOKEN": "x", "detail": "got opaque-value", "args": ["--token", "y", "z"] });
        mask.json(&mut json);
        assert_eq!(
            json,
            serde_json::json!({ "HF_TOKEN": MASK, "detail": "got [masked]", "args": ["--token", MASK, "z"] })
        );
    }
}
