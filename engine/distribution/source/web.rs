//! A web server with an archive and its signature, or with a whole mirror folder.

use reqwest::{Certificate, Client, Response, StatusCode, Url};

use super::network::{Failure, Network, USER_AGENT, small_text};
use super::{Wanted, label};
use crate::distribution::package::{LATEST_SUFFIX, Package, SIGNATURE_SUFFIX};
use crate::{Result, archive, limits};

pub(super) fn fetch(url: &Url, network: &Network) -> Result<Package> {
    let place = label(url.as_str());
    network.run(place, async {
        let client = client(url, network)?;
        let found = successful(client.get(url.clone()).send().await?)?;
        let archive = network.download(place, found.content_length(), found.bytes_stream()).await?;
        if !archive::is_gzip(&archive) {
            return Err("this is not a .tar.gz archive; the address of a mirror folder ends in /".into());
        }
        let found = client.get(extended(url, SIGNATURE_SUFFIX)).send().await?;
        let signature = match found.status() {
            // A bucket that may not be listed says 403 of what it lacks.
            StatusCode::NOT_FOUND | StatusCode::FORBIDDEN => None,
            _ => Some(small_text(successful(found)?.bytes_stream()).await?),
        };
        Ok(Package { place: place.into(), archive, signature })
    })
}

pub(super) fn fetch_from_mirror(mirror: &Url, Wanted { name, version }: &Wanted, network: &Network) -> Result<Package> {
    let latest = || {
        let url = extended(mirror, &format!("{name}{LATEST_SUFFIX}"));
        network.run(label(url.as_str()), async {
            let found = successful(client(&url, network)?.get(url.clone()).send().await?)?;
            small_text(found.bytes_stream()).await?.trim().parse().map_err(|_| "it does not hold a version".into())
        })
    };
    let version = version.clone().map_or_else(latest, Ok)?;
    fetch(&extended(mirror, &Package::file_name(name, &version)), network)
}

fn client(url: &Url, network: &Network) -> Result<Client, Failure> {
    let authorities = network.authorities()?;
    let authorities = authorities.iter().map(|der| Certificate::from_der(der)).collect::<Result<Vec<_>, _>>()?;
    let builder = || {
        Client::builder()
            .user_agent(USER_AGENT)
            // No redirect may drop TLS.
            .https_only(url.scheme() == "https")
            .connect_timeout(limits::STALL_TIMEOUT)
            .read_timeout(limits::STALL_TIMEOUT)
    };
    // A bare container has no system certificates, which plain HTTP and a private CA can do without.
    let with_system = builder().tls_certs_merge(authorities.clone()).build();
    Ok(with_system.or_else(|_| builder().tls_certs_only(authorities).build())?)
}

fn successful(response: Response) -> Result<Response, Failure> {
    match response.status() {
        status if status.is_success() => Ok(response),
        status => Err(format!("the server answered {status} for {}", response.url().path()).into()),
    }
}

fn extended(url: &Url, suffix: &str) -> Url {
    let mut longer = url.clone();
    longer.set_path(&format!("{}{suffix}", url.path()));
    longer
}
