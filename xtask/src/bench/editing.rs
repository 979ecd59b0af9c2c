//! Times edits and requests through the protocol, up to the last byte of the answer.

use std::process::Command;
use std::time::{Duration, Instant};
use std::{fs, io};

use gcnls_tests::client::{Client, range, uri};
use serde_json::json;

use super::Case;
use super::timing::percentile;

const PLACES_FOR_EACH_RUN: usize = 6;
const INSTRUCTION: &str = "s_setprio 1\n";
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
    pub fn edit(&self, peer_build: f64) -> io::Result<()> {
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
        let times = lines().flat_map(|line| type_and_undo(&mut client, [&uri; 2], line, INSTRUCTION));
        self.row("keystroke", percentile(times.collect(), 90), peer_build);
        let symbol = self.most_used(".set ").map(|(line, name)| (line, format!(".set {name}, {name}^2\n")));
        let in_macro = self.most_used(".macro ").map(|(line, _)| (line, INSTRUCTION.into()));
        for (work, edit) in [("edit of a symbol", &symbol), ("edit of a macro", &in_macro)] {
            let Some((line, typed)) = edit else { continue };
            let times = lines().flat_map(|_| type_and_undo(&mut client, [&uri; 2], line + 1, typed));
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
        if let Some((line, typed)) = symbol {
            let path = self.scratch.join("symbol.inc");
            let include = gcnls_tests::client::uri(&path);
            fs::write(&path, text[line])?;
            client.edit(&uri, range((line, 0), (line + 1, 0)), &format!(".include {path:?}\n"));
            client.diagnostics(&uri);
            client.open(&include, text[line]);
            // These are answered after the diagnostics that opening the include causes, which must not be timed.
            for uri in [&include, &uri] {
                client.ask("hover", uri, (0, 0), json!({}));
            }
            client.clear_backlog();
            let times = lines().flat_map(|_| type_and_undo(&mut client, [&include, &uri], 1, &typed));
            self.row("edit of an include", percentile(times.collect(), 90), peer_build);
        }
        Ok(())
    }

    /// The line and the name of the most used definition, among the first 200 that `directive` makes.
    fn most_used(&self, directive: &str) -> Option<(usize, &str)> {
        let definitions = self.text.lines().enumerate().filter_map(|(number, line)| {
            Some((number, line.trim().strip_prefix(directive)?.split([',', ' ']).next()?))
        });
        definitions.take(200).max_by_key(|(_, name)| self.text.matches(name).count())
    }
}

/// Inserts a line in `edited` and deletes it again. Each edit is timed up to the diagnostics of `shown`.
fn type_and_undo(client: &mut Client, [edited, shown]: [&str; 2], line: usize, typed: &str) -> [Duration; 2] {
    [(0, typed), (1, "")].map(|(replaced, typed)| {
        timed(client, |client| {
            client.edit(edited, range((line, 0), (line + replaced, 0)), typed);
            client.diagnostics(shown);
        })
    })
}

fn timed(client: &mut Client, work: impl FnOnce(&mut Client)) -> Duration {
    let start = Instant::now();
    work(client);
    client.arrival - start
}
