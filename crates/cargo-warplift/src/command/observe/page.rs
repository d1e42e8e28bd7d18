//! The page of `profile --html`: one file with no script, which fetches nothing.

use std::collections::{BTreeMap, BTreeSet};

use super::advice::Advice;
use super::counts::{Counts, HEADINGS, Kernel};
use super::profile::summary;
use super::source::lines_of;

const STYLE: &str = include_str!("page.css");
/// Lines of source around each that ran.
const CONTEXT: u32 = 2;
/// An H100 SXM's peak `f32` operations for each byte of its peak bandwidth: 67 TFLOP/s, 3.35 TB/s.
const RIDGE: f64 = 20.0;

/// Text that stays text in an element or an attribute.
fn escaped(text: &str) -> String {
    let escape = |c: char| if "&<>\"'".contains(c) { format!("&#{};", c as u32) } else { c.into() };
    text.chars().map(escape).collect()
}

fn cells<S: AsRef<str>>(tag: &str, cells: [S; 8]) -> String {
    cells.iter().map(|cell| format!("<{tag}>{}</{tag}>", cell.as_ref())).collect()
}

pub fn write(kernels: &[Kernel], advice: &[Advice], caveats: &[String]) -> String {
    let finding = |advice: &Advice| {
        let [message, at, kernel, help] =
            [&*advice.message, &advice.location.to_string(), &advice.kernel, advice.help]
                .map(escaped);
        format!(
            "<li><b>{message}</b><br><code>{at}</code> in <code>{kernel}</code><br><span>{help}</span></li>"
        )
    };
    let findings = match advice {
        [] => "<p>Nothing stands out.</p>".into(),
        _ => format!("<ol>{}</ol>", advice.iter().map(finding).collect::<String>()),
    };
    let row = |(index, kernel): (usize, &Kernel)| {
        let counts = cells("td", kernel.total.cells("0"));
        let path = escaped(&kernel.path);
        format!(
            "<tr>{counts}<td class=n>{}</td><td class=s><a href=\"#k{index}\">{path}</a></td></tr>",
            index + 1
        )
    };
    format!(
        "<!doctype html>\n<html lang=en><meta charset=utf-8>\
         <meta name=viewport content=\"width=device-width\">\
         <meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src 'unsafe-inline'\">\
         <title>Warplift profile</title><style>{STYLE}</style>\n<h1>Warplift profile</h1><p>{}</p>\n\
         <div class=pair><section><h2>Findings</h2>{findings}</section>\
         <section><h2>Roofline</h2>{}</section></div>\n\
         <h2>Kernels</h2><table><tr>{}<th></th><th class=s>kernel</th></tr>{}</table>\n{}</html>\n",
        escaped(&caveats.join(" ")),
        roofline(kernels),
        cells("th", HEADINGS),
        kernels.iter().enumerate().map(row).collect::<String>(),
        (0..)
            .zip(kernels)
            .map(|(index, kernel)| annotated(index, kernel, advice))
            .collect::<String>(),
    )
}

/// A kernel's source, with each line's counts.
fn annotated(index: usize, kernel: &Kernel, advice: &[Advice]) -> String {
    let mut files = BTreeMap::<_, BTreeMap<u32, &Counts>>::new();
    for (at, counts) in &kernel.lines {
        files.entry((!at.is_own(), &at.file)).or_default().insert(at.line, counts);
    }
    let most = kernel.lines.values().map(|counts| counts.instructions).max().unwrap_or(0).max(1);
    let mut html = format!(
        "<h2 id=k{index}>{}. {} <span>{}</span></h2><table>",
        index + 1,
        escaped(&kernel.path),
        summary(kernel)
    );
    for ((_, file), counted) in files {
        let from_ptx =
            || (file == "<PTX>").then(|| kernel.ptx.text.lines().map(String::from).collect());
        let source = from_ptx().or_else(|| lines_of(file)).unwrap_or_default();
        let near = |&line: &u32| line.saturating_sub(CONTEXT).max(1)..=line.saturating_add(CONTEXT);
        let exists = |line: &u32| *line as usize <= source.len() || counted.contains_key(line);
        let shown: BTreeSet<u32> = counted.keys().flat_map(near).filter(exists).collect();
        html += &format!(
            "<tr>{}<th></th><th class=s>{}</th></tr>",
            cells("th", HEADINGS),
            escaped(file)
        );
        for &line in &shown {
            let names = |advice: &Advice| {
                (&advice.kernel, &advice.location.file, advice.location.line)
                    == (&kernel.path, file, line)
            };
            let classes =
                [("flagged", advice.iter().any(names)), ("gap", !shown.contains(&(line - 1)))];
            let classes: Vec<_> =
                classes.iter().filter(|class| class.1).map(|class| class.0).collect();
            let counts = counted.get(&line);
            html += &format!(
                "<tr class=\"{}\" style=\"--heat:{:.0}%\">{}<td class=n>{line}</td><td class=s>{}</td></tr>\n",
                classes.join(" "),
                counts.map_or(0.0, |counts| 100.0 * counts.instructions as f64 / most as f64),
                cells("td", counts.map(|counts| counts.cells("")).unwrap_or_default()),
                escaped(source.get(line as usize - 1).map_or("", String::as_str)),
            );
        }
    }
    html + "</table>\n"
}

/// Each kernel's intensity, and the share of a GPU's peak that its memory traffic would allow.
fn roofline(kernels: &[Kernel]) -> String {
    const POWERS: std::ops::RangeInclusive<i32> = -2..=3;
    let x = |intensity: f64| 50.0 + 80.0 * (intensity.log10().clamp(-2.0, 3.0) + 2.0);
    let y = |intensity: f64| 24.0 - 40.0 * (intensity.max(0.01) / RIDGE).min(1.0).log10();
    let roof = |class: &str, from: f64, to: f64| {
        let points = [from, RIDGE.max(from).min(to), to]
            .map(|intensity| format!("{:.1},{:.1}", x(intensity), y(intensity)));
        format!("<polyline class={class} points=\"{}\"/>", points.join(" "))
    };
    let mut svg = String::new();
    for power in POWERS {
        let value = 10_f64.powi(power);
        let at = x(10_f64.powi(power));
        svg += &format!("<path d=\"M{at} 10V165\"/><text x={at} y=179>{value}</text>");
    }
    for (label, share) in [("100%", 1.0), ("10%", 0.1), ("1%", 0.01), ("0.1%", 0.001)] {
        let at = y(RIDGE * share);
        svg += &format!("<path d=\"M50 {at}H450\"/><text x=28 y={}>{label}</text>", at + 4.0);
    }
    svg += &roof("roof", 0.01, 1000.0);
    let mut absent = 0;
    for (index, kernel) in kernels.iter().enumerate() {
        let Some([moved, once]) = kernel.intensity() else {
            absent += 1;
            continue;
        };
        svg += &format!(
            "<g><title>{}: {moved:.2} to {once:.2} operations a byte</title>{}\
             <circle class=once cx={:.1} cy={:.1} r=4 /><circle cx={:.1} cy={:.1} r=4 />\
             <text x={:.1} y={:.1}>{}</text></g>",
            escaped(&kernel.path),
            roof("range", moved, once),
            x(once),
            y(once),
            x(moved),
            y(moved),
            x(moved),
            y(moved) - 9.0,
            index + 1,
        );
    }
    let absent = (absent > 0)
        .then_some(" Kernels with no float arithmetic or no global access are left out.");
    format!(
        "<svg viewBox=\"0 0 470 198\" role=img aria-label=Roofline>{svg}\
         <text x=250 y=195>float operations for each byte of global memory</text></svg>\
         <p><span>The share of an H100's peak <code>f32</code> rate that memory would allow: a bound, \
         not a measurement. A full dot has no cache, and a ring a perfect one.{}</span></p>",
        absent.unwrap_or_default()
    )
}
