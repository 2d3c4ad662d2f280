use super::line::Line;
use crate::context::Context;
use crate::refusal::Cause;

const MOST_REFUSALS: usize = 10;

/// What has been passed over.
#[derive(Default)]
pub struct Asides {
    has_any: bool,
    refusals: Vec<Cause>,
}

impl Asides {
    /// Tells whether the line is to be passed over.
    pub fn pass_over(&mut self, line: Line) -> bool {
        match line {
            Line::Data => return false,
            Line::Complaint(complaint) => self.refuse(Cause::ErrorBody(complaint)),
            Line::Aside | Line::Prose => self.has_any = true,
        }
        true
    }

    pub fn refuse(&mut self, cause: Cause) {
        if self.refusals.len() < MOST_REFUSALS {
            self.refusals.push(cause);
        }
    }

    pub fn report(&mut self, context: &mut Context) {
        if self.has_any {
            context.remark("lines that are not data, such as prompts and titles, were passed over");
        }
        self.refusals.drain(..).for_each(|cause| context.report(None, cause));
    }
}
