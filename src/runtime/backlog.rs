//! The submissions that may be unfinished, and which of them a producer that is too far ahead must wait for.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};

use super::Wait;
use crate::types::tuning::SUBMISSIONS_IN_FLIGHT;

/// Names a submission to wait for.
#[derive(Clone, Default)]
pub(super) struct Ticket {
    /// A browser gives none, and a callback's panic loses it; the wait is then for all.
    pub index: Option<wgpu::SubmissionIndex>,
    /// Only where wgpu must not be asked to wait. It dangles once the queue has finished the submission.
    pub unfinished: Option<Weak<()>>,
}

impl Ticket {
    /// For the queue's latest submission, to be waited for by polling.
    pub fn polled(queue: &wgpu::Queue, index: Option<wgpu::SubmissionIndex>) -> Self {
        let held = Arc::new(());
        let unfinished = Some(Arc::downgrade(&held));
        queue.on_submitted_work_done(move || drop(held));
        Self { index, unfinished }
    }
}

pub(super) struct Backlog {
    /// Oldest first, each with the bytes of staging memory that it holds.
    submissions: VecDeque<(Ticket, u64)>,
    staged: u64,
    most_staged: u64,
}

impl Backlog {
    pub fn new(most_staged: u64) -> Self {
        Self { submissions: VecDeque::new(), staged: 0, most_staged }
    }

    pub fn push(&mut self, ticket: Ticket, staged: u64) {
        self.submissions.push_back((ticket, staged));
        self.staged += staged;
        // Async calls do not shorten the list. Waiting for a submission covers those before it, so two can be one.
        if self.submissions.len() > 2 * SUBMISSIONS_IN_FLIGHT
            && let Some((_, earlier)) = self.submissions.pop_front()
        {
            self.submissions[0].1 += earlier;
        }
    }

    /// The last submission, unless it has been waited for or has no index.
    pub fn latest(&self) -> Option<Ticket> {
        self.submissions.back().map(|(ticket, _)| ticket.clone()).filter(|ticket| ticket.index.is_some())
    }

    /// The submission to wait for, if there are too many or they hold too much. An async call waits only for memory.
    pub fn overdue(&mut self, wait: Wait) -> Option<Ticket> {
        let mut overdue = None;
        while self.staged > self.most_staged || (wait == Wait::Block && self.submissions.len() > SUBMISSIONS_IN_FLIGHT)
        {
            let (ticket, staged) = self.submissions.pop_front()?;
            self.staged -= staged;
            overdue = Some(ticket);
        }
        overdue
    }
}
