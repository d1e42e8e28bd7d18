//! Fetches NVIDIA's compiler tools, as the pinned wheels that NVIDIA publishes for Python.

use std::io::Cursor;
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result, anyhow, ensure};
use fluent_uri::{Uri, UriRef};
use ring::digest::{SHA256, digest};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, ResponseExt};
use warplift_test_support::{lock, nvidia, target_dir};

const DEFAULT_INDEX: &str = "https://pypi.org/simple";

/// Well above the largest wheel.
const MOST_BYTES: u64 = 500 << 20;

/// Each package, its version, and the SHA-256 of its wheels for x86-64 and for AArch64.
/// After a change here, rename [`nvidia::home`].
#[rustfmt::skip]
const WHEELS: [(&str, &str, [&str; 2]); 8] = [
    ("nvidia-cuda-nvcc", "13.0.88", [
        "56fe502eb77625a12f25172caa3cdddb4e4c8ba2c8c17dba44b164761b380f03",
        "c7ff28f86a24effdc6c034fa15230c549a273e4771b10a7fec14996f8cf3307f"]),
    ("nvidia-nvvm", "13.0.88", [
        "c5f41ffeb6466944a026dfa5317d7d85355c119bbec279205d22f1869d1054e0",
        "c4376a291d72d22a315d9d2f69bdae8f8cd83a627f75bad395cee49a0fe65dc1"]),
    ("nvidia-cuda-crt", "13.0.88", [
        "2c8043c7c9e02492716426e9919fc78d2c5b3b2a7a768a88e952676b08aa55a4",
        "ee2ea2a97073e02ee62bb27841f437332be2c248e3eac013df07997ada39c003"]),
    ("nvidia-cuda-runtime", "13.0.96", [
        "7f82250d7782aa23b6cfe765ecc7db554bd3c2870c43f3d1821f1d18aebf0548",
        "ef9bcbe90493a2b9d810e43d249adb3d02e98dd30200d86607d8d02687c43f55"]),
    ("nvidia-cuda-cccl", "13.0.85", [
        "e0da7ad981f3a8aff08241b5bfc1af868742a63e2762f53a5171c492ef242649",
        "6f0203e29fed809ee2b7fe9b1344df66ecab990c37d6a2e0e189b26d6c97ed7c"]),
    ("nvidia-nvjitlink", "13.0.88", [
        "13a74f429e23b921c1109976abefacc69835f2f433ebd323d3946e11d804e47b",
        "e931536ccc7d467a98ba1d8b89ff7fa7f1fa3b13f2b0069118cd7f47bff07d0c"]),
    ("nvidia-cuda-cuobjdump", "13.2.86", [
        "d332c2ffe78e703ca0a3894be927f83124244e2acf0d792b8c12b4362d44d837",
        "9a025b92d5faca837f69841317760df9b27f3871bfa089d80cc428399743fd56"]),
    ("nvidia-cuda-nvdisasm", "13.2.86", [
        "53606e719ecae07a2335f95902d5a1393a0cc1c317499ee7ffcf628a44385f2c",
        "d02c627f7aecfcac4dd5e923e94adeaa6607c5fdae8df750b01ad948d38941d3"]),
];

pub fn run() -> Result<()> {
    let _alone = lock("nvidia");
    if nvidia::home().exists() {
        return Ok(());
    }
    let partial = target_dir().join("nvidia-partial");
    let _ = fs::remove_dir_all(&partial);
    let index = env::var("PIP_INDEX_URL").unwrap_or(DEFAULT_INDEX.into());
    #[allow(deprecated, reason = "the default provider takes minutes to compile")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let agent = Agent::config_builder()
        .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
        .timeout_connect(Some(Duration::from_secs(30)))
        .timeout_recv_response(Some(Duration::from_secs(180)))
        .build()
        .new_agent();
    for (package, version, hashes) in WHEELS {
        eprintln!("    Fetching {package} {version}");
        let hash = hashes[usize::from(cfg!(target_arch = "aarch64"))];
        let page = format!("{}/{package}/", index.trim_end_matches('/'));
        let wheel = download(&agent, &page, version, hash)
            .with_context(|| format!("could not fetch {package} {version}"))?;
        zip::ZipArchive::new(Cursor::new(wheel))?.extract(&partial)?;
    }
    Ok(fs::rename(partial, nvidia::home())?)
}

fn download(agent: &Agent, page: &str, version: &str, hash: &str) -> Result<Vec<u8>> {
    let mut response = agent.get(page).header("Accept", "text/html").call()?;
    let page = response.get_uri().to_string();
    let url = wheel_url(&page, &response.body_mut().read_to_string()?, version)?;
    let wheel = agent.get(url).call()?.body_mut().with_config().limit(MOST_BYTES).read_to_vec()?;
    verify(&wheel, hash)?;
    Ok(wheel)
}

/// This machine's wheel among the links on a package's page of the index.
fn wheel_url(page: &str, html: &str, version: &str) -> Result<String> {
    let (version, end) = (format!("-{version}-"), format!("_{}.whl", env::consts::ARCH));
    let mut links = html.split("href=\"").skip(1).filter_map(|rest| rest.split(['"', '#']).next());
    let link = links.find(|link| link.contains(&version) && link.ends_with(&end));
    let link = UriRef::parse(link.context("the index lists no wheel for this machine")?)?;
    let url = link.resolve_against(&Uri::parse(page)?).map_err(|error| anyhow!("{error}"))?;
    Ok(url.into_string())
}

fn verify(bytes: &[u8], pinned: &str) -> Result<()> {
    let found: String =
        digest(&SHA256, bytes).as_ref().iter().map(|it| format!("{it:02x}")).collect();
    ensure!(found == pinned, "its SHA-256 is {found}, not the pinned {pinned}");
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn follows_a_mirrors_relative_link() {
        let file = format!("a-1.0-py3-none-manylinux_2_17_{}.whl", env::consts::ARCH);
        let html = format!(r#"<a href="a-1.0-win_amd64.whl"> <a href="../../f/{file}#sha256=00">"#);
        let url = wheel_url("https://mirror.invalid/x/simple/a/", &html, "1.0");
        assert_eq!(url.unwrap(), format!("https://mirror.invalid/x/f/{file}"));
        assert!(wheel_url("https://mirror.invalid/a/", &html, "1.1").is_err());
    }

    #[test]
    fn refuses_other_bytes_than_those_pinned() {
        let abc = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
        assert!(verify(b"abc", abc).is_ok() && verify(b"abd", abc).is_err());
    }
}
