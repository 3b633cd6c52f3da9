//! TLS for servers on loopback.

use std::fs;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

use crate::World;

/// PEM files of a new company CA, and of a certificate from it. A second call replaces the latter.
pub struct Certificate {
    pub ca: String,
    pub cert: String,
    pub key: String,
}

impl Certificate {
    pub fn issue(world: &World, company: &str, host: &str) -> Self {
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority
            .distinguished_name
            .push(DnType::CommonName, company);
        let issuer = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
        let key = KeyPair::generate().unwrap();
        let cert = CertificateParams::new([host.into()])
            .unwrap()
            .signed_by(&key, &issuer)
            .unwrap();
        let write = |name: &str, pem: String| {
            fs::write(world.path(name), pem).unwrap();
            world.path(name).display().to_string()
        };
        Self {
            ca: write(&format!("{company}.pem"), issuer.pem()),
            cert: write("cert.pem", cert.pem()),
            key: write("key.pem", key.serialize_pem()),
        }
    }
}
