//! Runs jobs side by side, each after those that it depends on, until a deadline.

use std::cell::LazyCell;
use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Condvar, Mutex};
use std::time::{Duration, Instant};

use rustix::process::{Resource, getrlimit};

use crate::machine::watch::{STALL, Watch};
use crate::sync::{lock, wait_while};
use crate::{Error, Result, limits};

const FIRST_WORKERS: usize = 2;
const MOST_WORKERS: usize = 128;
/// Most jobs take microseconds. When those in hand take this long and leave a core idle, the rest
/// get more workers. If they keep every core busy, the rest get them after [`STALL`].
const PATIENCE: Duration = Duration::from_millis(2);
const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);
/// Rhai frees a chain of closures recursively, however long its memory let it grow. Only the
/// pages that are used cost memory.
const STACK_BYTES: usize = 2 * limits::CHECK_MEMORY_BYTES;
const LEAST_STACK_BYTES: usize = 8 << 20;

/// Takes a job's number and the results of its prerequisites.
type Work<T> = dyn Fn(usize, &[Arc<T>]) -> T + Send + Sync;

struct Shared<T> {
    work: Box<Work<T>>,
    prerequisites: Vec<Vec<usize>>,
    dependents: Vec<Vec<usize>>,
    state: Mutex<State<T>>,
    job_ready: Condvar,
    all_done: Condvar,
}

struct State<T> {
    ready: VecDeque<usize>,
    /// Jobs that stalled, and are to run again unwatched.
    retries: Vec<usize>,
    watched: BTreeMap<usize, Arc<Watch>>,
    waiting_for: Vec<usize>,
    results: Vec<Option<Arc<T>>>,
    unfinished: usize,
    is_over: bool,
}

/// A job that had not finished by the deadline has no result, and its thread is left behind.
/// `progress` is told now and then which jobs have none yet.
pub(super) fn run<T: Clone + Send + Sync + 'static>(
    prerequisites: Vec<Vec<usize>>,
    deadline: Instant,
    work: impl Fn(usize, &[Arc<T>]) -> T + Send + Sync + 'static,
    progress: impl Fn(&[usize]),
) -> Result<Vec<Option<T>>> {
    let count = prerequisites.len();
    let shared = Arc::new(Shared::new(prerequisites, Box::new(work)));
    let mut workers = Workers::new(count);
    workers.grow(&shared, FIRST_WORKERS);
    if workers.count == 0 && count > 0 {
        return Err(Error::Usage("cannot start a thread: raise `ulimit -u` or `ulimit -v`".into()));
    }

    let mut next_progress = Instant::now() + PROGRESS_INTERVAL;
    let cores = LazyCell::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    let mut last_change = Instant::now();
    let mut state = lock(&shared.state);
    while state.unfinished > 0 && Instant::now() < deadline {
        let before = state.unfinished;
        let may_grow = workers.count < workers.most
            && (!state.ready.is_empty() || state.waiting_for.iter().any(|&count| count > 0));
        let pause = if may_grow { PATIENCE } else { STALL };
        state = wait_while(&shared.all_done, state, deadline.min(Instant::now() + pause), |state| state.unfinished > 0);
        let finished = before - state.unfinished;
        if finished > 0 {
            last_change = Instant::now();
        }
        let has_idle_core = || state.watched.values().filter(|watch| watch.is_computing()).count() < *cores;
        if finished < workers.count && !state.ready.is_empty() && (last_change.elapsed() > STALL || has_idle_core()) {
            workers.grow(&shared, state.ready.len().min(workers.count));
            last_change = Instant::now();
        }
        let stalled: Vec<_> = state.watched.extract_if(.., |_, watch| watch.is_stalled()).collect();
        for (job, _) in stalled {
            state.retries.push(job);
            workers.replace_one(&shared);
            shared.job_ready.notify_one();
        }
        if Instant::now() >= next_progress {
            progress(&(0..count).filter(|&job| state.results[job].is_none()).collect::<Vec<_>>());
            next_progress = Instant::now() + PROGRESS_INTERVAL;
        }
    }
    state.is_over = true;
    shared.job_ready.notify_all();
    Ok(state.results.iter_mut().map(|result| result.take().map(Arc::unwrap_or_clone)).collect())
}

impl<T> Shared<T> {
    fn new(prerequisites: Vec<Vec<usize>>, work: Box<Work<T>>) -> Self {
        let count = prerequisites.len();
        let mut dependents = vec![Vec::new(); count];
        for (job, earlier) in prerequisites.iter().enumerate() {
            earlier.iter().for_each(|&prerequisite| dependents[prerequisite].push(job));
        }
        let state = State {
            ready: (0..count).filter(|&job| prerequisites[job].is_empty()).collect(),
            retries: Vec::new(),
            watched: BTreeMap::new(),
            waiting_for: prerequisites.iter().map(Vec::len).collect(),
            results: vec![None; count],
            unfinished: count,
            is_over: false,
        };
        Self {
            work,
            prerequisites,
            dependents,
            state: Mutex::new(state),
            job_ready: Condvar::new(),
            all_done: Condvar::new(),
        }
    }

    fn serve(&self) {
        let mut state = lock(&self.state);
        while !state.is_over {
            let Some((job, watch)) = state.take_job() else {
                state = self.job_ready.wait(state).unwrap_or_else(std::sync::PoisonError::into_inner);
                continue;
            };
            let earlier: Vec<_> =
                self.prerequisites[job].iter().filter_map(|&earlier| state.results[earlier].clone()).collect();
            drop(state);
            let result = Arc::new(Watch::over(watch, || (self.work)(job, &earlier)));

            state = lock(&self.state);
            state.watched.remove(&job);
            if state.is_over || state.results[job].is_some() {
                continue;
            }
            state.results[job] = Some(result);
            state.unfinished -= 1;
            for &dependent in &self.dependents[job] {
                state.waiting_for[dependent] -= 1;
                if state.waiting_for[dependent] == 0 {
                    state.ready.push_back(dependent);
                    self.job_ready.notify_one();
                }
            }
            if state.unfinished == 0 {
                self.all_done.notify_one();
            }
        }
    }
}

impl<T> State<T> {
    fn take_job(&mut self) -> Option<(usize, Option<Arc<Watch>>)> {
        if let Some(job) = self.retries.pop() {
            return Some((job, None));
        }
        let job = self.ready.pop_front()?;
        Some((job, Some(self.watched.entry(job).or_default().clone())))
    }
}

struct Workers {
    count: usize,
    most: usize,
    stack_bytes: usize,
}

impl Workers {
    /// Where address space is limited, stacks must leave room for the heap, whose exhaustion aborts.
    fn new(jobs: usize) -> Self {
        let is_accounted = std::fs::read("/proc/sys/vm/overcommit_memory").is_ok_and(|mode| mode.starts_with(b"2"));
        let room = getrlimit(Resource::As).current.or(is_accounted.then_some(16 << 30));
        let room = room.and_then(|bytes| usize::try_from(bytes).ok()).unwrap_or(usize::MAX);
        let most = (room >> 27).clamp(FIRST_WORKERS, MOST_WORKERS);
        Self { count: 0, most: most.min(jobs), stack_bytes: (room / most / 16).clamp(LEAST_STACK_BYTES, STACK_BYTES) }
    }

    /// A stalled worker may never come back.
    fn replace_one<T: Send + Sync + 'static>(&mut self, shared: &Arc<Shared<T>>) {
        self.count = self.count.saturating_sub(1);
        self.grow(shared, 1);
    }

    fn grow<T: Send + Sync + 'static>(&mut self, shared: &Arc<Shared<T>>, more: usize) {
        let wanted = self.count + more;
        while self.count < wanted.min(self.most) {
            let shared = shared.clone();
            match std::thread::Builder::new()
                .name("gpucheck-check".into())
                .stack_size(self.stack_bytes)
                .spawn(move || shared.serve())
            {
                Ok(_) => self.count += 1,
                Err(_) if self.stack_bytes > LEAST_STACK_BYTES => self.stack_bytes = LEAST_STACK_BYTES,
                Err(_) => self.most = self.count,
            }
        }
    }
}

/// As [`run`], for jobs that do not depend on one another.
pub(crate) fn side_by_side<J: Send + Sync + 'static, T: Clone + Send + Sync + 'static>(
    jobs: Vec<J>,
    deadline: Instant,
    work: impl Fn(&J) -> T + Send + Sync + 'static,
) -> Result<Vec<Option<T>>> {
    run(vec![Vec::new(); jobs.len()], deadline, move |job, _| work(&jobs[job]), |_| {})
}
