//! The relay's own certificate, which can be replaced while it runs.

use std::sync::{Arc, RwLock};

use anyhow::{Context, ensure};
use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::TlsAcceptor;

use crate::config::TlsFiles;

pub struct Tls {
    files: TlsFiles,
    current: RwLock<Loaded>,
}

struct Loaded {
    chain: Vec<CertificateDer<'static>>,
    acceptor: TlsAcceptor,
}

impl Tls {
    pub fn load(files: TlsFiles) -> anyhow::Result<Arc<Self>> {
        let loaded = with_key(&files, read_chain(&files)?)?;
        Ok(Arc::new(Self {
            files,
            current: RwLock::new(loaded),
        }))
    }

    /// Rereads the certificate, and returns whether it has changed. The previous one stays after an
    /// error, such as a reading between the writes of certificate and key.
    pub fn reload(&self) -> anyhow::Result<bool> {
        let chain = read_chain(&self.files)?;
        let changed = chain != self.current.read().expect("no holder panics").chain;
        if changed {
            let loaded = with_key(&self.files, chain)?;
            *self.current.write().expect("no holder panics") = loaded;
        }
        Ok(changed)
    }

    pub fn acceptor(&self) -> TlsAcceptor {
        self.current
            .read()
            .expect("no holder panics")
            .acceptor
            .clone()
    }
}

fn read_chain(files: &TlsFiles) -> anyhow::Result<Vec<CertificateDer<'static>>> {
    let problem = || {
        format!(
            "no certificate in {}; give --tls-cert a readable PEM file",
            files.cert.display()
        )
    };
    let chain: Vec<_> = CertificateDer::pem_file_iter(&files.cert)
        .and_then(Iterator::collect)
        .with_context(problem)?;
    ensure!(!chain.is_empty(), problem());
    Ok(chain)
}

fn with_key(files: &TlsFiles, chain: Vec<CertificateDer<'static>>) -> anyhow::Result<Loaded> {
    let cert_file = files.cert.display();
    let key_file = files.key.display();
    let key = PrivateKeyDer::from_pem_file(&files.key).with_context(|| {
        format!("no private key in {key_file}; give --tls-key a readable, unencrypted PEM file")
    })?;
    #[allow(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but the links are built on it already"
    )]
    let provider = rustls::crypto::ring::default_provider();
    let config = ServerConfig::builder_with_provider(provider.into())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain.clone(), key)
        .with_context(|| {
            format!("{key_file} does not fit {cert_file}; give the key that the certificate was issued for")
        })?;
    Ok(Loaded {
        chain,
        acceptor: Arc::new(config).into(),
    })
}
