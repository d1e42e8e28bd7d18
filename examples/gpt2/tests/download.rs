//! Downloads from a stand-in for the hub, on this machine.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::{fs, thread};

use tempfile::TempDir;

use crate::hub::Hub;

const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";

/// A hub whose server gives these answers in turn.
fn hub(cache: &TempDir, answers: Vec<String>) -> Hub {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let endpoint = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for answer in answers {
            let (mut client, _) = listener.accept().unwrap();
            BufReader::new(&client).lines().find(|line| line.as_ref().unwrap().is_empty());
            client.write_all(answer.as_bytes()).unwrap();
        }
    });
    Hub { endpoint, cache: cache.path().into(), is_offline: false }
}

/// The answer to `HEAD`, a redirect, and then a file that claims to have five bytes.
fn answers(commit: &str, body: &str) -> Vec<String> {
    let moved =
        format!("HTTP/1.1 302 Found\r\nx-repo-commit: {commit}\r\nlocation: /elsewhere\r\n");
    let moved = moved + "content-length: 0\r\nconnection: close\r\n\r\n";
    vec![moved.clone(), moved, format!("HTTP/1.1 200 OK\r\ncontent-length: 5\r\n\r\n{body}")]
}

#[test]
fn a_file_is_downloaded_once_and_only_kept_if_whole() {
    let cache = TempDir::new().unwrap();
    let offline = Hub { is_offline: true, ..hub(&cache, Vec::new()) };
    let error = |hub: &Hub| format!("{:#}", hub.get("some/model", "file").unwrap_err());
    // The connection is dropped at once, and then in the middle of the file.
    for answers in [vec![String::new()], answers(COMMIT, "who")] {
        let error = error(&hub(&cache, answers));
        assert!(error.contains("can't download") && error.contains("`--model`"), "{error}");
    }
    assert!(error(&hub(&cache, answers("../up", "whole"))).contains("not a model hub"));
    assert!(error(&offline).contains("HF_HUB_OFFLINE is set"));

    let file = hub(&cache, answers(COMMIT, "whole")).get("some/model", "file").unwrap();
    assert_eq!(file, cache.path().join(format!("models--some--model/snapshots/{COMMIT}/file")));
    assert_eq!(fs::read(&file).unwrap(), b"whole");
    assert_eq!(offline.get("some/model", "file").unwrap(), file);
}
