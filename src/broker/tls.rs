//! One TLS configuration, for AMQP and HTTP alike.

use crate::error;
use anyhow::Result;
use rustls::{
    ClientConfig, RootCertStore,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};
use std::{path::Path, sync::Arc};

#[derive(Clone, Default)]
pub struct Tls {
    authorities: Vec<CertificateDer<'static>>,
    identity: Option<Arc<(Vec<CertificateDer<'static>>, PrivateKeyDer<'static>)>>,
}

impl Tls {
    /// Reads PEM files: extra authorities, and a client certificate with its key.
    pub fn load(authorities: Option<&Path>, identity: Option<(&Path, &Path)>) -> Result<Tls> {
        let mut tls = Tls {
            authorities: authorities
                .map(certificates)
                .transpose()?
                .unwrap_or_default(),
            identity: None,
        };
        if let Some((chain, key)) = identity {
            let parsed = PrivateKeyDer::from_pem_slice(pem(key)?.as_bytes());
            let parsed = parsed
                .map_err(|_| unusable(key, "it holds no unencrypted private key in PEM form"))?;
            tls.identity = Some(Arc::new((certificates(chain)?, parsed)));
        }
        tls.config(false)?;
        Ok(tls)
    }

    /// A plain connection leaves out the system's authorities, which are slow to read and may be absent.
    pub(super) fn config(&self, with_system_authorities: bool) -> Result<ClientConfig> {
        let refused = |error| {
            error::bad_input(format!(
                "the TLS certificates or key cannot be used: {error}"
            ))
        };
        let mut roots = RootCertStore::empty();
        self.authorities
            .iter()
            .try_for_each(|authority| roots.add(authority.clone()))
            .map_err(refused)?;
        if with_system_authorities {
            roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        }
        #[allow(
            deprecated,
            reason = "ring has no post-quantum key exchange, but is much quicker to build than aws-lc"
        )]
        let builder = ClientConfig::builder().with_root_certificates(roots);
        match self.identity.as_deref() {
            Some((chain, key)) => builder
                .with_client_auth_cert(chain.clone(), key.clone_key())
                .map_err(refused),
            None => Ok(builder.with_no_client_auth()),
        }
    }
}

/// What to do about a failed handshake, as the end of a sentence. Empty for any other failure.
pub(super) fn advice(error: &str, is_tls: bool) -> &'static str {
    if error.contains("invalid peer certificate") {
        ". Its certificate is not trusted for this host name; name a private CA with --ca-cert"
    } else if is_tls
        && [
            "received fatal alert",
            "reset",
            "aborted",
            "Broken pipe",
            "closed",
        ]
        .iter()
        .any(|sign| error.contains(sign))
    {
        ". It may want a client certificate that it trusts: see --client-cert and --client-key"
    } else {
        ""
    }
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
