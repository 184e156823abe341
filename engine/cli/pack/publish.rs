//! A vendor's commands: `keygen`, `build`, `sign` and `push`.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::Args;

use super::author;
use super::transfer::{NetworkOptions, SOURCES_HELP};
use crate::authoring::lint::Level;
use crate::cli::output::{note, print_lines};
use crate::distribution::keys::{self, Password, Signature};
use crate::distribution::source::Wanted;
use crate::distribution::{Package, Source};
use crate::{Error, atomic, text};

const PASSWORD_VARIABLE: &str = "GPUCHECK_KEY_PASSWORD";

#[derive(Args)]
#[command(after_help = "The password is read from GPUCHECK_KEY_PASSWORD, or else asked for.")]
pub(in crate::cli) struct Keygen {
    /// Write NAME.key, the secret key, and NAME.pub
    #[arg(default_value = "gpucheck")]
    name: String,
    /// Leave the secret key unencrypted
    #[arg(long)]
    no_password: bool,
}

impl Keygen {
    pub(super) fn run(self) -> Result<u8> {
        let name = self.name.strip_suffix(".key").unwrap_or(&self.name);
        let [secret, public] = ["key", "pub"].map(|suffix| PathBuf::from(format!("{name}.{suffix}")));
        if let Some(taken) = [&secret, &public].into_iter().find(|path| path.symlink_metadata().is_ok()) {
            bail!("{} exists, and a key is never replaced: choose another name", taken.display());
        }
        let password = (!self.no_password).then(|| password(", or give --no-password")).transpose()?;
        let made = keys::generate(password)?;
        atomic::write(&public, made.public_file.as_bytes(), atomic::SHARED)?;
        atomic::write(&secret, made.secret_file.as_bytes(), atomic::PRIVATE)?;
        let public = text::quote(&public.display().to_string());
        print_lines([
            format!("Made key {}. Keep {} secret, and publish {public}.", made.key.id(), secret.display()),
            format!("A site trusts it with: gpucheck pack trust add {public} --pack NAME"),
        ])
        .map(|()| 0)
    }
}

#[derive(Args)]
pub(in crate::cli) struct Build {
    /// The pack's folder
    #[arg(value_name = "DIR", default_value = ".")]
    folder: PathBuf,
    /// The archive, or a folder for it [default: NAME-VERSION.tar.gz]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Build {
    pub(super) fn run(self) -> Result<u8> {
        let pack = Package::sources(&self.folder)?;
        if author::lint(&pack)? == Some(Level::Error) || !author::test(&pack, "", false)? {
            note("gpucheck: no archive was written");
            return Ok(1);
        }
        let path = match (self.output, Package::file_name(pack.name(), pack.version())) {
            (Some(folder), name) if folder.is_dir() => folder.join(name),
            (file, name) => file.unwrap_or(name.into()),
        };
        atomic::write(&path, &Package::archive_of(&pack)?, atomic::SHARED)?;
        print_lines([format!("Built {} ({})", path.display(), pack.files.digest())]).map(|()| 0)
    }
}

#[derive(Args)]
#[command(after_help = "The key's password is read from GPUCHECK_KEY_PASSWORD, or else asked for.")]
pub(in crate::cli) struct Sign {
    /// What `gpucheck pack build` wrote; the signature goes to ARCHIVE.minisig
    archive: PathBuf,
    /// The secret key
    #[arg(long, value_name = "FILE", default_value = "gpucheck.key")]
    key: PathBuf,
}

impl Sign {
    pub(super) fn run(self) -> Result<u8> {
        let package = Package::read(&self.archive)?;
        let pack = package.open()?;
        let signature = keys::sign(&package.archive, &pack, &self.key, || password(""))?;
        let path = Package::signature_path(&self.archive);
        atomic::write(&path, signature.as_bytes(), atomic::SHARED)?;
        print_lines([format!("Signed {} {} in {}", pack.name(), pack.version(), path.display())]).map(|()| 0)
    }
}

#[derive(Args)]
#[command(after_help = SOURCES_HELP)]
pub(in crate::cli) struct Push {
    /// A signed archive, or any other source to copy from
    source: String,
    /// A registry's repository, or a mirror folder
    destination: String,
    /// The packs to copy from a mirror [default: all of a folder's]
    #[arg(value_name = "NAME[@VERSION]")]
    packs: Vec<Wanted>,
    /// Publish an archive that has no signature
    #[arg(long)]
    allow_unsigned: bool,
    #[command(flatten)]
    network: NetworkOptions,
}

impl Push {
    pub(super) fn run(self) -> Result<u8> {
        let (source, destination) = (Source::from_argument(&self.source)?, Source::from_argument(&self.destination)?);
        let network = self.network.network();
        let chosen = source.choose(self.packs)?;
        if chosen.len() > 1 && matches!(destination, Source::Registry(_)) {
            bail!("a repository holds one pack: name the one to push");
        }
        for wanted in chosen {
            let (package, _) = source.fetch(wanted.as_ref(), &network)?;
            let pack = package.open()?;
            wanted.iter().try_for_each(|wanted| wanted.confirm(&pack))?;
            // No key is at hand, but a signature left over from an earlier build shows in its comment.
            let problem = match &package.signature {
                Some(text) => Signature::parse(text).and_then(|signature| signature.agrees_with(&pack)).err(),
                None => (!self.allow_unsigned).then(|| "it is not signed, and --allow-unsigned is not given".into()),
            };
            if let Some(problem) = problem {
                bail!("{}: {problem}; run `gpucheck pack sign`", package.place);
            }
            let place = destination.publish(&package, &pack, &network)?;
            print_lines([format!("Pushed {} {} to {place}", pack.name(), pack.version())])?;
        }
        Ok(0)
    }
}

fn password(other_way: &str) -> crate::Result<Password> {
    match std::env::var(PASSWORD_VARIABLE) {
        Ok(password) if !password.is_empty() => Ok(Password::Given(password)),
        _ if io::stdin().is_terminal() => Ok(Password::Ask),
        _ => Err(Error::Usage(format!(
            "there is no terminal to ask for the key's password: set {PASSWORD_VARIABLE}{other_way}"
        ))),
    }
}
