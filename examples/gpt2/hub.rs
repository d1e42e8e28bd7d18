//! Downloads files from Hugging Face, into the cache that its own libraries use.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use std::{env, fs, io};

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use tempfile::NamedTempFile;
use ureq::Agent;
use ureq::tls::{RootCerts, TlsConfig};

const PATIENCE: Option<Duration> = Some(Duration::from_secs(60));

pub struct Hub {
    pub endpoint: String,
    pub cache: PathBuf,
    pub is_offline: bool,
}

impl Hub {
    pub fn from_env() -> Result<Self> {
        let var = |name| env::var_os(name).filter(|value| !value.is_empty());
        let under = |name, rest| var(name).map(|folder| PathBuf::from(folder).join(rest));
        let cache = under("HF_HUB_CACHE", "")
            .or_else(|| under("HF_HOME", "hub"))
            .or_else(|| under("XDG_CACHE_HOME", "huggingface/hub"))
            .or_else(|| Some(env::home_dir()?.join(".cache/huggingface/hub")))
            .context("there is no home folder for the model: set HF_HOME")?;
        let endpoint = var("HF_ENDPOINT").unwrap_or("https://huggingface.co".into());
        let is_offline = var("HF_HUB_OFFLINE").is_some_and(|value| {
            ["1", "on", "yes", "true"].iter().any(|yes| value.eq_ignore_ascii_case(yes))
        });
        Ok(Self { endpoint: endpoint.display().to_string(), cache, is_offline })
    }

    /// Where a model's file is in the cache. It is downloaded only if it is not there.
    pub fn get(&self, model: &str, name: &str) -> Result<PathBuf> {
        let folder = self.cache.join(format!("models--{}", model.replace('/', "--")));
        let snapshot = |commit: &str| folder.join("snapshots").join(commit);
        let known = fs::read_to_string(folder.join("refs/main")).ok();
        let cached = known.map(|commit| snapshot(commit.trim()).join(name));
        if let Some(file) = cached.filter(|file| file.exists()) {
            return Ok(file);
        }

        let url = format!("{}/{model}/resolve/main/{name}", self.endpoint.trim_end_matches('/'));
        let download = || {
            ensure!(!self.is_offline, "HF_HUB_OFFLINE is set");
            let agent = agent();
            // Only the hub's own answer names the commit, and it may redirect to another host.
            let answer = agent.head(&url).config().max_redirects(0).build().call()?;
            let commit =
                answer.headers().get("x-repo-commit").and_then(|value| value.to_str().ok());
            let is_hash = |text: &&str| {
                text.len() == 40 && text.bytes().all(|digit| digit.is_ascii_hexdigit())
            };
            let commit = commit.filter(is_hash).context("the server is not a model hub")?;

            let body = agent.get(&url).call()?.into_body();
            eprintln!("Downloading {url}");
            let bar = body.content_length().map_or_else(ProgressBar::no_length, ProgressBar::new);
            bar.set_style(ProgressStyle::with_template(
                "{wide_bar} {bytes} of {total_bytes}, {eta} left",
            )?);
            save(bar.wrap_read(body.into_reader()), snapshot(commit), name)?;
            save(commit.as_bytes(), folder.join("refs"), "main")?;
            Ok(snapshot(commit).join(name))
        };
        download()
            .with_context(|| format!("can't download {url} (`--model` takes a folder instead)"))
    }
}

/// It trusts the system's certificates, as a company's proxy needs.
fn agent() -> Agent {
    // `ring` is deprecated for its lack of post-quantum keys. A public file needs none, and AWS-LC is slow to build.
    #[allow(deprecated)]
    let ciphers = Arc::new(rustls::crypto::ring::default_provider());
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(ciphers);
    let config = Agent::config_builder().tls_config(tls.build());
    config.timeout_connect(PATIENCE).timeout_recv_response(PATIENCE).build().into()
}

/// The file appears only once it is whole.
fn save(mut bytes: impl io::Read, folder: PathBuf, name: &str) -> Result<()> {
    fs::create_dir_all(&folder).with_context(|| format!("can't make `{}`", folder.display()))?;
    let mut file = NamedTempFile::new_in(&folder)?;
    io::copy(&mut bytes, &mut file)?;
    file.persist(folder.join(name))?;
    Ok(())
}
