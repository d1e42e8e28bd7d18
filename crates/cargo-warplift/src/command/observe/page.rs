//! The page of `profile --html`: one file with no script, which fetches nothing.

use std::collections::{BTreeMap, BTreeSet};

use super::advice::Advice;
use super::cards::Card;
use super::counts::{Counts, HEADINGS, Kernel};
use super::profile::summary;
use super::source::lines_of;
use super::tensor::Tensor;

const STYLE: &str = include_str!("page.css");
/// Lines of source around each that ran.
const CONTEXT: u32 = 2;
/// The architecture whose card stands for one with no published peaks.
const USUAL: u32 = 90;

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
    let tensor =
        Tensor::of(kernel).map(|work| format!("<p>{}</p>", escaped(&work.explain(&kernel.path))));
    let mut html = format!(
        "<h2 id=k{index}>{}. {} <span>{}</span></h2>{}<table>",
        index + 1,
        escaped(&kernel.path),
        summary(kernel),
        tensor.unwrap_or_default()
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
    const LOWEST: f64 = 0.0003;
    let mut architectures = kernels.iter().map(|kernel| kernel.architecture).chain([USUAL]);
    let card = architectures.find_map(Card::of).expect("the usual one is listed");
    let x = |intensity: f64| 50.0 + 80.0 * (intensity.log10().clamp(-2.0, 3.0) + 2.0);
    let height = |share: f64| 24.0 - 40.0 * share.clamp(LOWEST, 1.0).log10();
    // The ridge is the intensity from which memory keeps up with a peak.
    let roof = |class: &str, ridge: f64, from: f64, to: f64| {
        let points = [from, ridge.max(from).min(to), to]
            .map(|intensity| format!("{:.1},{:.1}", x(intensity), height(intensity / ridge)));
        format!("<polyline class={class} points=\"{}\"/>", points.join(" "))
    };
    let mut svg = String::new();
    for power in POWERS {
        let value = 10_f64.powi(power);
        let at = x(10_f64.powi(power));
        svg += &format!("<path d=\"M{at} 10V165\"/><text x={at} y=179>{value}</text>");
    }
    for (label, share) in [("100%", 1.0), ("10%", 0.1), ("1%", 0.01), ("0.1%", 0.001)] {
        let at = height(share);
        svg += &format!("<path d=\"M50 {at}H450\"/><text x=28 y={}>{label}</text>", at + 4.0);
    }
    let whole_roof = |ridge: f64| roof("roof", ridge, (LOWEST * ridge).max(0.01), 1000.0);
    let mut roofs = BTreeSet::from([whole_roof(card.scalar / card.bandwidth)]);
    let mut marks = String::new();
    let mut absent = 0;
    for (index, kernel) in kernels.iter().enumerate() {
        let tensor = Tensor::of(kernel)
            .and_then(|work| Some((work.total(), work.peak?.tera_operations_per_second)));
        let (operations, peak) = tensor.unwrap_or((kernel.total.flops as f64, card.scalar));
        let Some([moved, once]) = kernel.intensity(operations) else {
            absent += 1;
            continue;
        };
        let ridge = peak / card.bandwidth;
        let y = |intensity: f64| height(intensity / ridge);
        roofs.insert(whole_roof(ridge));
        marks += &format!(
            "<g><title>{}: {moved:.2} to {once:.2} operations a byte</title>{}\
             <circle class=once cx={:.1} cy={:.1} r=4 /><circle cx={:.1} cy={:.1} r=4 />\
             <text x={:.1} y={:.1}>{}</text></g>",
            escaped(&kernel.path),
            roof("range", ridge, moved, once),
            x(once),
            y(once),
            x(moved),
            y(moved),
            x(moved),
            y(moved) - 9.0,
            index + 1,
        );
    }
    svg.extend(roofs.into_iter().chain([marks]));
    let absent = (absent > 0)
        .then_some(" Kernels with no float arithmetic or no global access are left out.");
    format!(
        "<svg viewBox=\"0 0 470 198\" role=img aria-label=Roofline>{svg}\
         <text x=250 y=195>operations for each byte of global memory</text></svg>\
         <p><span>The share of the {}'s peak that memory would allow: its tensor peak for a kernel that \
         uses tensor cores, and otherwise its <code>f32</code> peak. It is a bound, not a measurement. \
         A full dot has no cache, and a ring a perfect one.{}</span></p>",
        card.name,
        absent.unwrap_or_default()
    )
}
