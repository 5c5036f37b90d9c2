//! WebSocket: the certificates that the tool trusts for `/wss`, and its error messages.

use std::{error::Error, iter, path::Path, sync::Arc};

use futures_rustls::TlsConnector;
use libp2p::Multiaddr;
use libp2p_noise_hfs::internal::websocket;
use rustls::{ClientConfig, RootCertStore, crypto::aws_lc_rs};
use rustls_pki_types::{CertificateDer, pem::PemObject};

use super::link::{Stream, TurnedAway, is_hang_up};
use crate::{exit::Fatal, text};

const MAX_AUTHORITIES_LEN: usize = 4 << 20;

pub struct WebSocket {
    tls: TlsConnector,
}

impl WebSocket {
    /// `authorities` is a file of certificates to trust beside Mozilla's roots.
    pub fn new(authorities: Option<&Path>) -> Result<Self, Fatal> {
        let mut roots: RootCertStore = webpki_roots::TLS_SERVER_ROOTS.iter().cloned().collect();
        if let Some(path) = authorities {
            let pem = text::read(path, MAX_AUTHORITIES_LEN)?;
            add_roots(&mut roots, &pem).map_err(|cause| Fatal::bad_file(path, cause))?;
        }
        let config = ClientConfig::builder_with_provider(aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()
            .map_err(Fatal::local)?
            .with_root_certificates(roots)
            .with_no_client_auth();
        let tls = TlsConnector::from(Arc::new(config));
        Ok(Self { tls })
    }

    pub async fn open(&self, stream: Stream, address: &Multiaddr) -> Result<Stream, TurnedAway> {
        match websocket::open(stream, address, &self.tls).await {
            Ok(opened) => Ok(Box::new(opened)),
            Err(error) => Err(explain(&*error)),
        }
    }
}

fn explain(error: &(dyn Error + 'static)) -> TurnedAway {
    let mut cause = error.to_string();
    if cause.contains("CaUsedAsEndEntity") {
        cause =
            "the node's certificate is an authority's, as `openssl req -x509` makes by default: \
             make it again with `-addext basicConstraints=CA:FALSE`, and give that one to --ca"
                .into();
    }
    let sources = iter::successors(Some(error), |&error| error.source());
    TurnedAway {
        cause: format!("WebSocket failed: {cause:.200}"),
        is_hang_up: sources
            .filter_map(|error| error.downcast_ref())
            .any(is_hang_up),
    }
}

fn add_roots(roots: &mut RootCertStore, pem: &str) -> Result<(), String> {
    text::check_line_ends(pem)?;
    let certificates: Vec<_> = CertificateDer::pem_slice_iter(pem.as_bytes())
        .collect::<Result<_, _>>()
        .map_err(|_| "it is not valid PEM")?;
    if certificates.is_empty() {
        return Err("it has no PEM certificate".into());
    }
    for certificate in certificates {
        roots.add(certificate).map_err(|cause| cause.to_string())?;
    }
    Ok(())
}
