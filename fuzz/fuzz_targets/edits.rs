#![no_main]

use gcnls_driver::Analysis;
use gcnls_fuzz::{analysis, target_for, update};
use gcnls_ide::editor::Editor;
use gcnls_source::{Position, line_starts};

// A form feed starts each edit: two characters for its place, one for the length to delete, and then the new text.
libfuzzer_sys::fuzz_target!(|input: &str| {
    let (target, mut parts) = (target_for(input), input.split('\x0c'));
    let mut text = String::from(parts.next().unwrap_or_default());
    let mut edited = analysis();
    update(&mut edited, target, &[("k.s", &text)]);
    for mut edit in parts.take(8).map(str::chars) {
        let [high, low, length] = [(); 3].map(|()| edit.next().unwrap_or_default() as usize);
        let start = text.floor_char_boundary((high * 128 + low) % (text.len() + 1));
        text.replace_range(start..text.floor_char_boundary(start + length), edit.as_str());
        let (files, mut fresh) = ([("k.s", text.as_str())], analysis());
        if update(&mut edited, target, &files) && update(&mut fresh, target, &files) {
            assert_eq!(edited.diagnostics(), fresh.diagnostics());
            assert!(edited.output() == fresh.output());
            ask(&edited, &text, start);
        }
    }
});

fn ask(analysis: &Analysis, text: &str, offset: usize) {
    let Some(editor) = Editor::new(analysis) else { return };
    let (line, start) = line_starts(text).take_while(|&start| start <= offset).enumerate().last().unwrap();
    let position = Position { line: line as u32, column: (offset - start) as u32 };
    editor.hover(position);
    editor.definitions(position);
    editor.references(position);
    editor.completions(position, &gcnls_source::Disk);
    editor.signatures(position);
    editor.classify(0..position.line + 1);
    editor.outline();
    editor.folds();
}
