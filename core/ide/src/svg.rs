//! What all of our pictures share.
//!
//! Their colours suit light and dark paper. The classes `paper`, `ink` and `grid` mark what a theme has to change.

/// Of each picture, in pixels.
pub const WIDTH: usize = 960;

const DARK_THEME: &str = "<style>@media (prefers-color-scheme: dark) \
                          { .paper { fill: #1e1e1e } .ink { fill: #ddd } .grid { stroke: #484848 } }</style>\n";

/// Pictures, one under the other.
#[derive(Default)]
pub struct Picture {
    pub height: usize,
    content: String,
}

impl Picture {
    pub fn new(height: usize, content: String) -> Picture {
        Picture { height, content }
    }

    pub fn append(&mut self, below: Picture) {
        self.content += &translated(0, self.height, &below.content);
        self.height += below.height;
    }

    /// A file, which follows the viewer's choice of light or dark.
    pub fn to_file(&self) -> String {
        self.with_style(DARK_THEME)
    }

    /// An element for a page that has styles of its own.
    pub fn to_element(&self) -> String {
        self.with_style("")
    }

    fn with_style(&self, style: &str) -> String {
        let Picture { height, content } = self;
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{WIDTH}\" height=\"{height}\" viewBox=\"0 0 {WIDTH} {height}\" \
             font-family=\"sans-serif\" font-size=\"13\">\n{style}\
             <rect class=\"paper\" width=\"100%\" height=\"100%\" fill=\"white\"/>\n\
             <g class=\"ink\" fill=\"#333\">\n{content}</g>\n</svg>\n"
        )
    }
}

pub fn translated(x: usize, y: usize, content: &str) -> String {
    format!("<g transform=\"translate({x} {y})\">\n{content}</g>\n")
}

/// XML has no way to write most control characters.
pub fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace(char::is_control, "\u{fffd}")
}

pub fn label(x: f64, y: f64, attributes: &str, text: &str) -> String {
    format!("<text x=\"{x:.1}\" y=\"{y:.1}\" {attributes}>{}</text>\n", escaped(text))
}

pub fn title(text: &str) -> String {
    label(0.0, 24.0, "font-size=\"15\" font-weight=\"bold\"", text)
}

pub fn grid_line(path: &str) -> String {
    format!("<path class=\"grid\" d=\"{path}\" stroke=\"#ddd\"/>\n")
}
