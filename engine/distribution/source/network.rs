//! What fetching from a web server and from a registry share: TLS, deadlines, size caps and progress.
//!
//! `reqwest` reads the proxy variables itself.

use std::fmt::Display;
use std::path::PathBuf;
use std::pin::pin;

use futures_util::{Stream, StreamExt};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

use crate::distribution::read_text;
use crate::{Error, Result, limits, text};

pub(super) const USER_AGENT: &str = concat!("gpucheck/", env!("CARGO_PKG_VERSION"));

/// Why an exchange failed. [`Network::run`] adds with whom.
pub(super) type Failure = Box<dyn std::error::Error + Send + Sync>;

pub(crate) struct Network {
    /// Authorities to trust, besides the system's.
    pub ca_file: Option<PathBuf>,
    pub progress: fn(&str, Transfer),
}

/// How far the download of an archive is.
#[derive(Clone, Copy)]
pub(crate) enum Transfer {
    Started,
    Moved { bytes: u64, of: Option<u64> },
    Ended,
}

impl Network {
    /// The only place with an async runtime, which lasts for one exchange with `peer`.
    pub(super) fn run<T>(&self, peer: impl Display, exchange: impl Future<Output = Result<T, Failure>>) -> Result<T> {
        // This fails only if a provider is there already.
        #[allow(deprecated, reason = "ring has no post-quantum key exchange, but packs rest on their signatures")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let finish = || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
            let finished = runtime.block_on(async { tokio::time::timeout(limits::TRANSFER_TIMEOUT, exchange).await });
            // A look-up of a name cannot be cancelled, and need not be waited for.
            runtime.shutdown_background();
            finished.map_err(|_| format!("not done after {}", text::duration(limits::TRANSFER_TIMEOUT)))?
        };
        finish().map_err(|failure| Error::invalid(peer, explain(&*failure)))
    }

    pub(super) fn authorities(&self) -> Result<Vec<CertificateDer<'static>>> {
        let Some(path) = &self.ca_file else { return Ok(Vec::new()) };
        let found = CertificateDer::pem_slice_iter(read_text(path)?.as_bytes()).collect::<Result<Vec<_>, _>>();
        let found = found.ok().filter(|certificates| !certificates.is_empty());
        found.ok_or_else(|| Error::invalid(path.display(), "this is not a PEM file of certificates"))
    }

    /// An archive's bytes, with progress shown.
    pub(super) async fn download(
        &self,
        place: &str,
        size: Option<u64>,
        body: impl Stream<Item = Result<impl AsRef<[u8]>, impl Into<Failure>>>,
    ) -> Result<Vec<u8>, Failure> {
        (self.progress)(place, Transfer::Started);
        let mut bytes = 0;
        let watched = body.inspect(|chunk| {
            bytes += chunk.as_ref().map_or(0, |chunk| chunk.as_ref().len() as u64);
            (self.progress)(place, Transfer::Moved { bytes, of: size });
        });
        let archive = collect(watched, limits::PACK_ARCHIVE_BYTES).await;
        (self.progress)(place, Transfer::Ended);
        archive
    }
}

/// A signature, or the like.
pub(super) async fn small_text(
    body: impl Stream<Item = Result<impl AsRef<[u8]>, impl Into<Failure>>>,
) -> Result<String, Failure> {
    Ok(text::decode_source(&collect(body, limits::PACK_RECORD_BYTES).await?).into())
}

async fn collect(
    body: impl Stream<Item = Result<impl AsRef<[u8]>, impl Into<Failure>>>,
    limit: usize,
) -> Result<Vec<u8>, Failure> {
    let (mut body, mut bytes) = (pin!(body), Vec::new());
    while let Some(chunk) = body.next().await {
        bytes.extend_from_slice(chunk.map_err(Into::into)?.as_ref());
        if bytes.len() > limit {
            return Err(format!("it is larger than {}", limits::in_mib(limit)).into());
        }
    }
    Ok(bytes)
}

/// Each cause once, and what to try.
fn explain(failure: &(dyn std::error::Error + 'static)) -> String {
    let mut message = String::new();
    let mut hint = "";
    for cause in std::iter::successors(Some(failure), |error| error.source()) {
        let said = cause.to_string();
        if !message.contains(&said) {
            message += if message.is_empty() { "" } else { ": " };
            message += &said;
        }
        hint = match tls_error(cause) {
            Some(rustls::Error::InvalidCertificate(_)) => "; for a private CA, give --ca-file or set SSL_CERT_FILE",
            Some(rustls::Error::InvalidMessage(_)) => "; for a server with no TLS, write oci+http:// or http://",
            Some(rustls::Error::General(_)) => "; install the system's CA certificates, or set SSL_CERT_FILE",
            _ => hint,
        };
    }
    format!("{}{hint}", text::shortened(&text::one_line(&message), 1000))
}

/// An `io::Error` leaves the error that it wraps out of the chain of sources.
fn tls_error<'a>(error: &'a (dyn std::error::Error + 'static)) -> Option<&'a rustls::Error> {
    error.downcast_ref().or_else(|| tls_error(error.downcast_ref::<std::io::Error>()?.get_ref()?))
}
