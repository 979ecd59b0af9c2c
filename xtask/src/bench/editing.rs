//! Times edits and requests through the protocol, up to the last byte of the answer.

use std::process::Command;
use std::time::{Duration, Instant};

use gcnls_tests::client::{Client, range, uri};
use serde_json::json;

use super::Case;
use super::timing::percentile;

const PLACES_FOR_EACH_RUN: usize = 6;
const REQUESTS: [&str; 13] = [
    "hover",
    "definition",
    "completion",
    "signatureHelp",
    "inlayHint",
    "documentHighlight",
    "codeAction",
    "references",
    "documentSymbol",
    "foldingRange",
    "codeLens",
    "semanticTokens/full",
    "formatting",
];

impl Case<'_> {
    /// Prints the 90th percentiles, at lines spread over the file, beside the time of the peer's build.
    pub fn edit(&self, peer_build: f64) {
        let symbols = self.symbols.iter().filter_map(|symbol| symbol.split_once('='));
        let symbols: serde_json::Map<_, _> =
            symbols.map(|(name, value)| (name.to_owned(), json!(value.parse::<i64>().ok()))).collect();
        let options =
            json!({"initializationOptions": {"target": self.target.to_string(), "symbols": symbols}});
        let mut client = Client::start(Command::new(self.gcnls), self.scratch, options);
        let uri = uri(&self.source);
        client.open(&uri, &self.text);
        client.diagnostics(&uri);
        let text: Vec<_> = self.text.split_inclusive('\n').collect();
        let code = text.iter().take_while(|line| !line.contains(".amdhsa_kernel")).count();
        let places = self.runs * PLACES_FOR_EACH_RUN;
        let lines = || (1..=places).map(|place| place * code / (places + 1));
        let mut type_and_undo = |line: usize, typed: &str| {
            [(0, typed), (1, "")].map(|(replaced, typed)| {
                timed(&mut client, |client| {
                    client.edit(&uri, range((line, 0), (line + replaced, 0)), typed);
                    client.diagnostics(&uri);
                })
            })
        };
        let times = lines().flat_map(|line| type_and_undo(line, "s_setprio 1\n"));
        self.row("keystroke", percentile(times.collect(), 90), peer_build);
        for (work, directive) in [("edit of a symbol", ".set "), ("edit of a macro", ".macro ")] {
            let defined =
                |line: &&str| Some(line.trim().strip_prefix(directive)?.split([',', ' ']).next()?.to_owned());
            let definitions = text.iter().enumerate().filter_map(|(at, line)| Some((at, defined(line)?)));
            let uses = |(_, name): &(usize, String)| self.text.matches(name.as_str()).count();
            let Some((line, name)) = definitions.take(200).max_by_key(uses) else { continue };
            let typed = if directive == ".set " {
                format!(".set {name}, {name}^2\n")
            } else {
                "s_setprio 1\n".into()
            };
            let times = lines().flat_map(|_| type_and_undo(line + 1, &typed));
            self.row(work, percentile(times.collect(), 90), peer_build);
        }
        for method in REQUESTS {
            let times = lines().map(|line| {
                let params = json!({
                    "range": range((line, 0), (line + 60, 0)),
                    "context": {"diagnostics": [], "includeDeclaration": true, "triggerKind": 1, "isRetrigger": false},
                    "options": {"tabSize": 2, "insertSpaces": true},
                });
                timed(&mut client, |client| drop(client.ask(method, &uri, (line, 2 + line % 24), params)))
            });
            self.row(method, percentile(times.collect(), 90), peer_build);
        }
    }
}

fn timed(client: &mut Client, work: impl FnOnce(&mut Client)) -> Duration {
    let start = Instant::now();
    work(client);
    client.arrival - start
}
