//! A long session: edits with requests in flight, while files open and close.

use std::fs;
use std::path::Path;

use gcnls_tests::client::{self, Client, range, uri};
use gcnls_tests::{examples, gcnls};
use serde_json::json;
use tempfile::TempDir;

const REQUESTS: [&str; 5] = ["hover", "definition", "completion", "documentSymbol", "semanticTokens/full"];
/// The protocol's answer to a request that an edit has overtaken.
const CONTENT_MODIFIED: i64 = -32801;
/// Each file is mended this often, or it would soon be nothing but errors.
const ROUND: usize = 500;

struct Document {
    uri: String,
    original: String,
    lines: Vec<String>,
}

struct Session {
    client: Client,
    documents: Vec<Document>,
    random: fastrand::Rng,
    folder: TempDir,
}

/// An edit may take a file's target away, and among errors a guess is only weighed afresh on saving.
fn start(folder: &Path) -> Client {
    Client::start(gcnls(), folder, json!({"initializationOptions": {"target": "gfx90a"}}))
}

impl Session {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let mut client = start(folder.path());
        let open = |example: &std::path::PathBuf| {
            let (uri, original) = (
                uri(&folder.path().join(example.file_name().unwrap())),
                fs::read_to_string(example).unwrap(),
            );
            client.open(&uri, &original);
            Document { uri, lines: original.lines().map(String::from).collect(), original }
        };
        let documents = examples().iter().map(open).collect();
        Self { client, documents, random: fastrand::Rng::with_seed(1), folder }
    }

    fn run(&mut self, edits: usize) {
        for round in 0..edits / ROUND {
            let index = round % self.documents.len();
            let Document { uri, original, lines } = &mut self.documents[index];
            // A new name each time, so that whatever is kept for a closed file adds up.
            self.client.close(uri);
            *uri = client::uri(&self.folder.path().join(format!("k{}.s", self.random.u64(..))));
            *lines = original.lines().map(String::from).collect();
            self.client.open(uri, original);
            for id in (0..ROUND).filter_map(|_| self.edit()).collect::<Vec<_>>() {
                let response = self.client.response(id);
                assert!(
                    response["error"].is_null() || response["error"]["code"] == CONTENT_MODIFIED,
                    "{response}"
                );
            }
            self.client.clear_backlog();
        }
    }

    /// Returns the id of the request that it left in flight.
    fn edit(&mut self) -> Option<i64> {
        let Self { client, documents, random, .. } = self;
        let index = random.usize(..documents.len());
        let Document { uri, original, lines } = &mut documents[index];
        let line = random.usize(..lines.len());
        let other = random.choice(original.lines().collect::<Vec<_>>()).unwrap();
        lines[line] = match random.u8(..8) {
            0 => other.into(),
            1 => other[..random.usize(..=other.len())].into(),
            2 => format!(".set name_{}, {}", random.u32(..), random.u32(..)),
            _ => original.lines().nth(line).unwrap().into(),
        };
        client.replace_line(uri, line, &lines[line]);
        let request = (random.u8(..4) == 0).then(|| {
            let at = (line, random.usize(..=lines[line].len()));
            let params = json!({"textDocument": {"uri": uri}, "position": range(at, at)["start"]});
            client.start_request(&format!("textDocument/{}", random.choice(REQUESTS).unwrap()), params)
        });
        // Without a pause now and then, each analysis would be cancelled by the next edit.
        if random.u8(..4) == 0 {
            client.diagnostics(uri);
        }
        request
    }

    fn assert_as_fresh(&mut self) {
        let mut fresh = start(self.folder.path());
        for Document { uri, lines, .. } in &self.documents {
            self.client.replace_line(uri, 0, &lines[0]);
            fresh.open(uri, &(lines.join("\n") + "\n"));
            assert_eq!(self.client.diagnostics(uri), fresh.diagnostics(uri));
        }
    }

    fn resident_kib(&self) -> usize {
        let status = fs::read_to_string(format!("/proc/{}/status", self.client.process_id())).unwrap();
        let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap();
        line.trim_end_matches("kB").trim().parse().unwrap()
    }
}

#[test]
fn a_session_ends_as_a_fresh_start_would() {
    let mut session = Session::new();
    session.run(2_000);
    session.assert_as_fresh();
}

#[test]
#[ignore = "needs Linux and a few minutes"]
fn memory_stays_flat_over_a_long_day() {
    let mut session = Session::new();
    session.run(20_000);
    let early = session.resident_kib();
    session.run(80_000);
    let late = session.resident_kib();
    println!("{early} KiB after 20,000 edits, and {late} KiB after 100,000");
    assert!(late < early * 3 / 2);
    session.assert_as_fresh();
}
