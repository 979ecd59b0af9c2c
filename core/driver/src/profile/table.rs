//! Reads the `stats_*.csv` of `rocprofv3 --att`, also after a spreadsheet has sorted or saved it.

use csv::{ReaderBuilder, StringRecord, Trim};
use gcnls_source::excerpt;

use super::Figures;

/// What separates the fields in the files that spreadsheets of different countries write.
const SEPARATORS: [char; 3] = [',', ';', '\t'];

/// One instruction of a profile.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Row {
    /// The number that the profiler gave its code object.
    pub object: u64,
    pub address: u64,
    pub text: String,
    pub figures: Figures,
}

impl Row {
    /// A row such as `; main` stands before the first instruction of each kernel.
    pub fn symbol(&self) -> Option<&str> {
        self.text.strip_prefix(';').map(str::trim)
    }
}

/// Why a text is no profile.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ProfileError(String);

struct Column {
    name: &'static str,
    index: usize,
}

struct Columns {
    separator: char,
    object: Option<Column>,
    address: Column,
    text: Column,
    hits: Column,
    latency: Column,
    stall: Column,
    idle: Option<Column>,
}

/// In the order of their addresses, each address once.
pub(super) fn rows(text: &str) -> Result<Vec<Row>, ProfileError> {
    let is_header = |line: &&str| ["instruction", "hitcount"].iter().all(|name| letters(line).contains(name));
    let Some(header) = text.split(['\n', '\r']).find(is_header) else {
        let message = "no line names the columns Instruction and Hitcount; give the `stats_*.csv` that `rocprofv3 --att` writes";
        return Err(ProfileError(message.into()));
    };
    let separator = SEPARATORS.into_iter().max_by_key(|&it| header.matches(it).count()).unwrap_or(',');
    // A quote opens a field only right after the separator.
    let text = text.replace(&format!("{separator} \""), &format!("{separator}\""));
    let mut reader = ReaderBuilder::new();
    reader.delimiter(separator as u8).has_headers(false).flexible(true).trim(Trim::All);
    let mut columns = None;
    let mut rows = Vec::new();
    for (record, number) in reader.from_reader(text.as_bytes()).into_records().zip(1..) {
        let record = record.map_err(|error| ProfileError(error.to_string()))?;
        // Files that were joined have several headers.
        if record.iter().any(|cell| cell.eq_ignore_ascii_case("instruction")) {
            columns = Some(Columns::new(&record, separator)?);
        } else if let Some(columns) = &columns {
            let line = record.position().map_or(0, csv::Position::line).max(number);
            rows.extend(columns.row(&record).map_err(|fault| ProfileError(format!("line {line}: {fault}")))?);
        }
    }
    if columns.is_none() {
        return Err(ProfileError("its columns are not separated by commas, semicolons or tabs".into()));
    }
    if rows.iter().all(|row| row.figures.hits == 0) {
        return Err(ProfileError(
            "no instruction in it ran; the kernel may have had no wave on the traced compute unit".into(),
        ));
    }
    merged(rows)
}

/// Sums the rows of one address, as from several dispatches.
fn merged(mut rows: Vec<Row>) -> Result<Vec<Row>, ProfileError> {
    let key = |row: &Row| (row.object, row.address, row.symbol().is_none());
    rows.sort_by_key(key);
    let mut merged: Vec<Row> = Vec::with_capacity(rows.len());
    for row in rows {
        match merged.last_mut().filter(|last| key(last) == key(&row)) {
            None => merged.push(row),
            Some(last) if last.text == row.text || row.symbol().is_some() => last.figures += row.figures,
            Some(last) => {
                return Err(ProfileError(format!(
                    "`{}` and `{}` both have the address {}; it mixes two builds, or a spreadsheet has rounded Vaddr",
                    excerpt(&last.text),
                    excerpt(&row.text),
                    row.address
                )));
            }
        }
    }
    Ok(merged)
}

/// The manual writes `Codeobj`, the tool `CodeObj`, and a person `Code Obj`.
fn letters(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphabetic).map(|letter| letter.to_ascii_lowercase()).collect()
}

impl Columns {
    fn new(header: &StringRecord, separator: char) -> Result<Self, ProfileError> {
        let find = |name| {
            Some(Column { name, index: header.iter().position(|cell| letters(cell) == letters(name))? })
        };
        let require = |name| find(name).ok_or_else(|| ProfileError(format!("it has no column {name}")));
        Ok(Self {
            separator,
            object: find("CodeObj"),
            address: require("Vaddr")?,
            text: require("Instruction")?,
            hits: require("Hitcount")?,
            latency: require("Latency")?,
            stall: require("Stall")?,
            idle: find("Idle"),
        })
    }

    /// `None` for a row with neither an address nor an instruction, such as a blank one or one of totals.
    fn row(&self, record: &StringRecord) -> Result<Option<Row>, String> {
        let cell = |column: &Column| record.get(column.index).unwrap_or_default();
        let number = |column: &Column| match cell(column) {
            "" => Err(format!("{} is empty", column.name)),
            text => whole_number(text, self.separator)
                .map_err(|fault| format!("{} is `{}`, {fault}", column.name, excerpt(text))),
        };
        let optional = |column: &Option<Column>| column.as_ref().map_or(Ok(0), number);
        let text = Vec::from_iter(cell(&self.text).split_whitespace()).join(" ");
        if text.is_empty() {
            return if cell(&self.address).is_empty() {
                Ok(None)
            } else {
                Err("Instruction is empty".into())
            };
        }
        let mut row = Row {
            object: optional(&self.object)?,
            address: number(&self.address)?,
            text,
            figures: Figures::default(),
        };
        if row.symbol().is_none() {
            row.figures = Figures {
                hits: number(&self.hits)?,
                latency: number(&self.latency)?,
                stall: number(&self.stall)?,
                idle: optional(&self.idle)?,
            };
        }
        Ok(Some(row))
    }
}

/// Every figure is whole, so a mark before three digits groups thousands, unless those could be three zero decimals.
fn whole_number(text: &str, separator: char) -> Result<u64, &'static str> {
    const NOT_WHOLE: &str = "which is not a whole number";
    if let Ok(number) =
        text.strip_prefix("0x").map_or_else(|| text.parse(), |hex| u64::from_str_radix(hex, 16))
    {
        return Ok(number);
    }
    let groups = Vec::from_iter(text.split([',', '.', '\'', ' ', '\u{a0}', '\u{202f}']));
    let is_grouped = (1..=3).contains(&groups[0].len())
        && !text.starts_with('0')
        && groups[1..].iter().all(|group| group.len() == 3);
    let may_be_decimals =
        text.ends_with(".000") && separator != ';' || text.ends_with(",000") && separator != ',';
    match groups.concat().parse() {
        Ok(_) if is_grouped && groups.len() == 2 && may_be_decimals => {
            Err("which may be thousands or decimals; save the numbers without formatting")
        }
        Ok(number) if is_grouped => Ok(number),
        _ => {
            let number: f64 = text.replace(',', ".").parse().map_err(|_| NOT_WHOLE)?;
            (number.fract() == 0.0 && (0.0..u64::MAX as f64).contains(&number))
                .then_some(number as u64)
                .ok_or(NOT_WHOLE)
        }
    }
}
