//! The parts that views are made of: a list with a selection, and a box of text that scrolls.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Modifier;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Paragraph, Row, Table};

use super::app::ListPosition;
use super::text::{Lines, PLAIN, span, wrap_lines};

/// The end of the text from which the scroll position is counted.
#[derive(Clone, Copy)]
pub enum ScrollOrigin {
    Start,
    End,
}

/// The area of a view that is not drawn yet. Drawing also corrects `position` and `pane_scroll` if
/// they are past the end of the content.
pub struct Canvas<'a, 'f> {
    pub frame: &'a mut Frame<'f>,
    pub area: Rect,
    pub position: &'a mut ListPosition,
    pub pane_scroll: &'a mut usize,
}

impl Canvas<'_, '_> {
    /// Draws text instead of a list. The keys that move the selection scroll this text.
    pub fn text(&mut self, title: &str, lines: Lines) {
        let scroll = &mut self.position.selected;
        draw_scrolled(self.frame, self.area, title, lines, scroll, ScrollOrigin::Start);
    }

    /// Draws a list of `count` rows, and leaves `pane_height` below it for `pane`. `cells` is
    /// called only for the visible rows.
    pub fn list<const N: usize>(
        &mut self,
        title: &str,
        count: usize,
        pane_height: Constraint,
        widths: [Constraint; N],
        cells: impl Fn(usize) -> [Span<'static>; N],
    ) {
        let [list_area, pane_area] =
            Layout::vertical([Constraint::Fill(1), pane_height]).areas(self.area);
        let height = usize::from(list_area.height.saturating_sub(2)).max(1);
        let selected = self.position.selected.min(count.saturating_sub(1));
        let first_visible = self.position.first_visible.min(count.saturating_sub(height));
        let first_visible = first_visible.clamp((selected + 1).saturating_sub(height), selected);
        *self.position = ListPosition { selected, first_visible };

        let rows = (first_visible..count).take(height).map(|index| {
            let (mark, style) =
                if index == selected { (">", PLAIN.reversed()) } else { ("", PLAIN) };
            Row::new([Span::raw(mark)].into_iter().chain(cells(index))).style(style)
        });
        let widths = [Constraint::Length(1)].into_iter().chain(widths);
        self.frame.render_widget(Table::new(rows, widths).block(titled_box(title)), list_area);
        self.area = pane_area;
    }

    /// The height that is left for the pane below a list that shows `rows` rows.
    pub fn height_below(&self, rows: usize) -> Constraint {
        Constraint::Length(self.area.height.saturating_sub(rows as u16 + 2).max(3))
    }

    /// Draws the pane below a list. `J` and `K` scroll it.
    pub fn pane(&mut self, title: &str, lines: Lines, origin: ScrollOrigin) {
        draw_scrolled(self.frame, self.area, title, lines, self.pane_scroll, origin);
    }
}

fn titled_box(title: &str) -> Block<'static> {
    Block::bordered().title(span(&format!(" {title} "), Modifier::BOLD)).border_style(Modifier::DIM)
}

/// Draws `lines` in a box, and corrects `scroll` if it is past their end.
pub fn draw_scrolled(
    frame: &mut Frame,
    area: Rect,
    title: &str,
    lines: Lines,
    scroll: &mut usize,
    origin: ScrollOrigin,
) {
    let lines = wrap_lines(lines, area.width.saturating_sub(2));
    let max_scroll = lines.len().saturating_sub(area.height.saturating_sub(2).into());
    *scroll = max_scroll.min(*scroll);
    let first = match origin {
        ScrollOrigin::Start => *scroll,
        ScrollOrigin::End => max_scroll - *scroll,
    };
    let mut block = titled_box(title);
    if first < max_scroll {
        let more = Line::from(format!(" {} more ", max_scroll - first));
        block = block.title_bottom(more.right_aligned());
    }
    let visible: Lines = lines.into_iter().skip(first).take(area.height.into()).collect();
    frame.render_widget(Paragraph::new(visible).block(block), area);
}
