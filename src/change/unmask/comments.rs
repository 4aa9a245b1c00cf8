//! Masks on lines that are comments, or were. A line that is commented in or out keeps its secret.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use super::{Shown, Splices, doubt, masks_in, spliced};
use crate::error::Result;
use crate::format::line_ranges;
use crate::value::MASK;

struct Line {
    span: Range<usize>,
    is_comment: bool,
    /// Without a comment's mark, a final comma, or quotes around its masks. Empty if it has no mask.
    core: String,
    /// What comes before its value.
    name: String,
}

fn lines(text: &str) -> Vec<Line> {
    let line = |span: Range<usize>| {
        let whole = text[span.clone()].trim();
        let body = whole.strip_prefix("//").unwrap_or(whole.trim_start_matches('#')).trim_start();
        let core = if body.contains(MASK) {
            body.trim_end_matches(',').replace(&format!("\"{MASK}\""), MASK)
        } else {
            String::new()
        };
        let name = body.split(['=', ':']).next().unwrap_or(body).split(MASK).next().unwrap_or(body);
        Line {
            span,
            is_comment: body.len() < whole.len(),
            core,
            name: name.trim_end_matches([' ', '"']).to_owned(),
        }
    };
    line_ranges(text).map(line).collect()
}

fn grouped<'a>(
    lines: &'a [Line],
    by: impl Fn(&'a Line) -> &'a str,
) -> HashMap<&'a str, Vec<&'a Line>> {
    let mut groups = HashMap::<_, Vec<_>>::new();
    lines.iter().for_each(|line| groups.entry(by(line)).or_default().push(line));
    groups
}

pub fn restore(shown: &Shown, text: &str) -> Result<String> {
    let (mut olds, mut news) = (lines(shown.text()), lines(text));
    // A `#` that starts a line of a multi-line value is part of that value.
    let comments = &shown.document.comments;
    let is_real = |line: &Line| {
        comments
            .get(comments.partition_point(|c| c.start < line.span.start))
            .is_some_and(|c| c.start < line.span.end)
    };
    let in_values: BTreeSet<_> = olds
        .iter()
        .filter(|line| line.is_comment && !is_real(line))
        .map(|line| line.core.clone())
        .collect();
    for lines in [&mut olds, &mut news] {
        // A live line that is nothing but a mask is a piece of a value, and goes with that.
        lines.retain(|line| line.is_comment || line.core != MASK);
        lines.retain(|line| {
            if line.core.is_empty() {
                !line.name.is_empty()
            } else {
                !in_values.contains(&line.core)
            }
        });
    }
    let twins = grouped(&olds, |line| &line.core);
    let [old_families, new_families] =
        [&olds, &news].map(|lines| grouped(lines, |line| &line.name));
    let (mut splices, mut places) = (Splices::new(), HashMap::new());
    let mut verdicts = HashMap::new();
    for line in &news {
        let place = *places.entry(&line.name).and_modify(|place| *place += 1).or_insert(0);
        let Some(twins) = twins.get(&*line.core).filter(|_| !line.core.is_empty()) else {
            continue;
        };
        let [was, is] = [&old_families, &new_families]
            .map(|families| families.get(&*line.name).map_or(&[][..], Vec::as_slice));
        let (agree, was_comment, was_live, is_in_order) =
            *verdicts.entry(&line.core).or_insert_with(|| {
                let reals = |line: &Line| {
                    shown.marks_in(&line.span).iter().map(|mark| &mark.real).collect::<Vec<_>>()
                };
                let agree = twins.iter().all(|twin| reals(twin) == reals(twins[0]));
                let is_in_order = was
                    .iter()
                    .map(|line| line.is_comment)
                    .eq(is.iter().map(|line| line.is_comment));
                (
                    agree,
                    twins.iter().any(|twin| twin.is_comment),
                    twins.iter().any(|twin| !twin.is_comment),
                    is_in_order,
                )
            });
        let origin = match (line.is_comment, was_comment) {
            (false, false) => continue,
            (false, true) if was_live && (agree || is_in_order) => continue,
            _ if agree => twins.first(),
            // Lines that look alike are told apart by their order, if none came, went or was toggled.
            _ if is_in_order => was.get(place).filter(|old| old.core == line.core),
            // One of several was commented out, and is the one whose place it has.
            (true, false) if was.len() == is.len() => {
                was.get(place).filter(|old| old.core == line.core)
            }
            _ => None,
        };
        let masks = masks_in(text, line.span.clone());
        let origin = origin.ok_or_else(|| doubt(&shown.document.path, text, line.span.start))?;
        splices.extend(
            masks
                .into_iter()
                .zip(shown.marks_in(&origin.span))
                .map(|(at, mark)| mark.splice(text, at)),
        );
    }
    Ok(spliced(text, &splices))
}
