//! The names that files with passwords and private keys usually have.
//!
//! A file with such a name is a *secret* while git does not track it: its user has probably forgotten to
//! ignore it. A tracked one, such as `.env.example`, is meant for the team.

const FOLDERS: &[&str] = &[".aws", ".gnupg", ".kube", ".secrets", ".ssh"];
const NAMES: &[&str] = &[
    ".dockercfg",
    ".envrc",
    ".git-credentials",
    ".htpasswd",
    ".my.cnf",
    ".netrc",
    ".npmrc",
    ".pgpass",
    ".pypirc",
    ".s3cfg",
    ".vault-token",
    "_netrc",
    "auth.json",
    "kubeconfig",
    "token.json",
];
/// These names count alone and with a variant after them, as in `.env.local` or `id_rsa_work`.
const STEMS: &[&str] = &[
    ".env",
    ".dev.vars",
    "id_rsa",
    "id_dsa",
    "id_ecdsa",
    "id_ed25519",
];
const EXTENSIONS: &[&str] = &[
    "env",
    "jks",
    "kdbx",
    "key",
    "keystore",
    "keytab",
    "kubeconfig",
    "ovpn",
    "p12",
    "p8",
    "pem",
    "pfx",
    "ppk",
    "secret",
    "secrets",
    "tfstate",
    "tfvars",
];
/// These words count in the name of a data file, such as `gcp-credentials.json`, and not in that of source code.
const WORDS: &[&str] = &[
    "credentials",
    "secret",
    "service-account",
    "service_account",
    "serviceaccount",
];
const DATA_EXTENSIONS: &[&str] = &[
    "",
    "cfg",
    "conf",
    "csv",
    "ini",
    "json",
    "properties",
    "toml",
    "txt",
    "xml",
    "yaml",
    "yml",
];
/// Editors and people leave copies with these endings.
const COPY_ENDINGS: &[&str] = &["~", ".backup", ".bak", ".old", ".orig", ".save", ".swp"];

pub fn has_secret_name(path: &str) -> bool {
    let path = path.to_ascii_lowercase();
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", &path));
    let name = COPY_ENDINGS
        .iter()
        .find_map(|ending| name.strip_suffix(ending))
        .unwrap_or(name);
    let extension = name
        .trim_start_matches('.')
        .rsplit_once('.')
        .map_or("", |(_, extension)| extension);
    let is_variant_of = |stem: &&str| {
        name.strip_prefix(stem)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '-', '_', ' ']))
    };
    folders.split('/').any(|folder| FOLDERS.contains(&folder))
        || NAMES.contains(&name)
        || EXTENSIONS.contains(&extension)
        || (extension != "pub" && STEMS.iter().any(is_variant_of))
        || (DATA_EXTENSIONS.contains(&extension) && WORDS.iter().any(|word| name.contains(word)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_and_credentials_have_such_names_and_source_code_does_not() {
        let secrets = ".env api/.env.local .ENV .env-prod .env~ prod.env .envrc id_ed25519 keys/id_rsa_work \
            tls/server.key server.key.bak cert.pem .npmrc .aws/config credentials gcp-credentials.json \
            config/secrets.yml .secrets client_secret_1.json terraform.tfstate.backup prod.tfvars";
        for path in secrets.split(' ') {
            assert!(has_secret_name(path), "{path}");
        }
        let others = "env.rs src/env/mod.rs .environment id_rsa.pub src/secrets.rs credentials/login.py \
            docs/secrets.md key keys.json monkey package.json";
        for path in others.split(' ') {
            assert!(!has_secret_name(path), "{path}");
        }
    }
}
