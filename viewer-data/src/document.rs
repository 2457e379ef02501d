//! One HTML file that holds its own style, script and data.

use std::io::{self, BufWriter, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::GzEncoder;
use serde::Serialize;

/// The colours and fonts of every page.
const BASE_STYLE: &str = include_str!("../page/base.css");
const FLAME_STYLE: &str = include_str!("../page/flame.css");
const SCRIPTS: [&str; 4] = [
    include_str!("../page/dom.js"),
    include_str!("../page/keys.js"),
    include_str!("../page/format.js"),
    include_str!("../page/flame.js"),
];

/// The browser refuses any request, whatever the page does.
const POLICY: &str = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:";

/// Begins a page, up to its body. `policy` is its content security policy, and `style` follows the base style.
pub fn write_head(out: &mut dyn Write, title: &str, policy: &str, style: &str) -> io::Result<()> {
    let title = title.replace('&', "&amp;").replace('<', "&lt;");
    write!(
        out,
        r#"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{title}</title>
<style>
{BASE_STYLE}{style}</style>
</head>
"#
    )
}

/// Every document has the base style, the flame graph, `dom.js`, `keys.js` and `format.js` before its own.
pub struct Document<'a> {
    pub title: &'a str,
    pub styles: &'a [&'a str],
    /// ES modules. They are joined into one, so each `import` must fit on a line and top-level names must differ.
    pub scripts: &'a [&'a str],
}

impl Document<'_> {
    /// The scripts get `data` from `readData()`. It travels as gzipped JSON in Base64, so no text in it can be markup.
    pub fn write(&self, out: &mut dyn Write, data: &impl Serialize) -> io::Result<()> {
        let mut json = BufWriter::new(GzEncoder::new(Vec::new(), Compression::new(4)));
        serde_json::to_writer(&mut json, data)?;
        let data = BASE64_STANDARD.encode(json.into_inner()?.finish()?);
        let lines = SCRIPTS.iter().chain(self.scripts).flat_map(|script| script.split_inclusive('\n'));
        let script: String = lines.filter(|line| !line.starts_with("import ")).collect();
        write_head(out, self.title, POLICY, &(FLAME_STYLE.to_owned() + &self.styles.concat()))?;
        write!(
            out,
            r#"<body>
<p id="unopened">If this stays, the file is cut short or its script may not run here. Save it, and open it in a browser.</p>
<script id="data" type="application/gzip">{data}</script>
<script type="module">
{script}</script>
</body>
</html>
"#
        )
    }
}
