//! One TLS configuration, for AMQP and HTTP alike.

use crate::error;
use anyhow::Result;
use rustls::{
    ClientConfig, RootCertStore,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};
use std::{path::Path, sync::Arc};

/// What a connection fails with when the server turns down the client's certificate, or its lack.
const SIGNS_OF_REJECTION: [&str; 6] = [
    "received fatal alert",
    "reset",
    "aborted",
    "Broken pipe",
    "closed",
    "connection was not ready",
];

#[derive(Clone, Default)]
pub struct Tls {
    /// The certificate authorities that are trusted beside the system's.
    authorities: Vec<CertificateDer<'static>>,
    identity: Option<Arc<ClientIdentity>>,
}

struct ClientIdentity {
    chain: Vec<CertificateDer<'static>>,
    key: PrivateKeyDer<'static>,
}

impl Tls {
    /// Reads PEM files: extra authorities, and a client certificate with its key.
    pub fn load(authorities: Option<&Path>, identity: Option<(&Path, &Path)>) -> Result<Tls> {
        let mut tls = Tls::default();
        if let Some(path) = authorities {
            tls.authorities = certificates(path)?;
        }
        if let Some((chain_path, key_path)) = identity {
            let key = private_key(key_path)?;
            let chain = certificates(chain_path)?;
            tls.identity = Some(Arc::new(ClientIdentity { chain, key }));
        }
        // This reports files that cannot be used together before any connection is tried.
        tls.config_without_system_authorities()?;
        Ok(tls)
    }

    pub(super) fn config(&self) -> Result<ClientConfig> {
        let mut roots = self.own_roots()?;
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        self.config_trusting(roots)
    }

    /// For a client that will not use TLS. The system's authorities are slow to read, and may be
    /// absent.
    pub(super) fn config_without_system_authorities(&self) -> Result<ClientConfig> {
        self.config_trusting(self.own_roots()?)
    }

    fn own_roots(&self) -> Result<RootCertStore> {
        let mut roots = RootCertStore::empty();
        for authority in &self.authorities {
            roots.add(authority.clone()).map_err(refused)?;
        }
        Ok(roots)
    }

    fn config_trusting(&self, roots: RootCertStore) -> Result<ClientConfig> {
        #[allow(
            deprecated,
            reason = "ring has no post-quantum key exchange, but builds much faster than aws-lc"
        )]
        let builder = ClientConfig::builder().with_root_certificates(roots);
        match &self.identity {
            Some(identity) => builder
                .with_client_auth_cert(identity.chain.clone(), identity.key.clone_key())
                .map_err(refused),
            None => Ok(builder.with_no_client_auth()),
        }
    }
}

/// What to do about a TLS connection that failed with `error`, as the end of a sentence. It is
/// empty if the failure does not look like one of the handshake.
pub(super) fn advice(error: &str) -> &'static str {
    if error.contains("invalid peer certificate") {
        ". Its certificate is not trusted for this host name; name a private CA with --ca-cert"
    } else if SIGNS_OF_REJECTION.iter().any(|sign| error.contains(sign)) {
        ". It may want a client certificate that it trusts: see --client-cert and --client-key"
    } else {
        ""
    }
}

fn refused(error: rustls::Error) -> anyhow::Error {
    error::bad_input(format!(
        "the TLS certificates or key cannot be used: {error}"
    ))
}

fn private_key(path: &Path) -> Result<PrivateKeyDer<'static>> {
    PrivateKeyDer::from_pem_slice(pem(path)?.as_bytes())
        .map_err(|_| unusable(path, "it holds no unencrypted private key in PEM form"))
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let found: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(pem(path)?.as_bytes()).collect();
    found
        .ok()
        .filter(|found| !found.is_empty())
        .ok_or_else(|| unusable(path, "it holds no certificate in PEM form"))
}

fn pem(path: &Path) -> Result<String> {
    let bytes = std::fs::read(path).map_err(|error| unusable(path, &error.to_string()))?;
    crate::source::decode(bytes).map_err(|_| unusable(path, "it is not in PEM form"))
}

fn unusable(path: &Path, why: &str) -> anyhow::Error {
    error::bad_input(format!("cannot use {}: {why}", path.display()))
}
