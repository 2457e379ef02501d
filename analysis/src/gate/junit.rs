//! A result as JUnit XML: a test case for each function, count and budget.

use std::io::{self, Write};

use omprun_compare::Decision;
use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use super::output::Outcome;
use super::wording::{self, Item};
use crate::terminal::clean;

pub fn write(outcome: &Outcome, out: &mut dyn Write) -> io::Result<()> {
    let items = wording::items(outcome);
    let count = |decision| items.iter().filter(|item| item.decision == decision).count().to_string();
    let (tests, failures, errors) = (items.len().to_string(), count(Decision::Fail), count(Decision::Inconclusive));
    let totals = [("name", "ompanalyze"), ("tests", &tests), ("failures", &failures), ("errors", &errors)];
    let remarks: Vec<_> = wording::remarks(outcome).iter().map(|line| clean(line)).collect();
    let mut xml = Writer::new_with_indent(&mut *out, ' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    xml.create_element("testsuites").with_attributes(totals).write_inner_content(|xml| {
        xml.create_element("testsuite").with_attributes(totals).write_inner_content(|xml| {
            items.iter().try_for_each(|item| test_case(xml, item))?;
            xml.create_element("system-out").write_text_content(BytesText::new(&remarks.join("\n"))).map(drop)
        })?;
        Ok(())
    })?;
    writeln!(out)
}

fn test_case(xml: &mut Writer<impl Write>, item: &Item) -> io::Result<()> {
    let (class, name, text) = (format!("performance.{}", item.group), clean(&item.name), clean(&item.text));
    let (file, line) = (clean(&item.at.file), item.at.line.to_string());
    let place = [("file", file.as_str()), ("line", line.as_str())].into_iter().filter(|_| item.at.line > 0);
    let case = xml.create_element("testcase").with_attributes([("classname", &*class), ("name", &*name)]);
    case.with_attributes(place).write_inner_content(|xml| {
        let message = ("message", text.as_str());
        let element = match item.decision {
            Decision::Fail => xml.create_element("failure").with_attribute(message),
            // A skipped test would leave the job green.
            Decision::Inconclusive => xml.create_element("error").with_attributes([message, ("type", "inconclusive")]),
            Decision::Pass => xml.create_element("system-out"),
        };
        element.write_text_content(BytesText::new(&text)).map(drop)
    })?;
    Ok(())
}
