//! The library's one error type.

use std::fmt::Display;
use std::path::Path;

/// The result of loading packs and machines, and of planning a run.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Bad input. A check that breaks is no `Error`: it is reported, with the status `error`.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be read or written.
    #[error("{path}: {cause}")]
    #[non_exhaustive]
    Io {
        /// The file.
        path: String,
        /// What the system said.
        cause: std::io::Error,
    },
    /// A manifest, script, plugin, description or archive is not what it should be.
    #[error("{place}: {message}")]
    #[non_exhaustive]
    Invalid {
        /// The file, with the line if it is known.
        place: String,
        /// What is wrong.
        message: String,
    },
    /// The request names something that does not exist, or cannot be met.
    #[error("{0}")]
    Usage(String),
}

impl Error {
    pub(crate) fn io(path: impl AsRef<Path>) -> impl FnOnce(std::io::Error) -> Self {
        move |cause| Self::Io { path: path.as_ref().display().to_string(), cause }
    }

    pub(crate) fn invalid(place: impl Display, message: impl Display) -> Self {
        Self::Invalid { place: place.to_string(), message: message.to_string() }
    }

    /// A mistyped name, with the nearest of the names that exist.
    pub(crate) fn unknown<'a>(what: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        Self::Usage(crate::text::unknown(what, name, known))
    }
}
