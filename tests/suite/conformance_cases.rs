//! Every case, under each set of limits, with the digest that the manual tells users to expect.

use conformance::{Report, run_suite};
use stridewise::{AdapterKind, Gpu, Limits};

use crate::gpu;

const SUITES: [&str; 31] = [
    "assignment",
    "boxes",
    "chains",
    "corrections",
    "defaults",
    "detectors",
    "formulas",
    "functions",
    "gaussians",
    "indexing",
    "layouts",
    "masks",
    "matching",
    "more",
    "padding",
    "promotion",
    "randomness",
    "reductions",
    "regions",
    "reported",
    "resizing",
    "rotated",
    "sampling",
    "scans",
    "scatters",
    "sorting",
    "sums",
    "suppression",
    "values",
    "variables",
    "wide",
];
const MANUAL: &str = include_str!("../../docs/backends.md");

fn files(suite: &str) -> (String, Vec<u8>) {
    let stem = format!("{}/tests/conformance/cases/{suite}", env!("CARGO_MANIFEST_DIR"));
    (std::fs::read_to_string(format!("{stem}.jsonl")).unwrap(), std::fs::read(format!("{stem}.bin")).unwrap())
}

fn passes(gpu: &Gpu, suites: impl IntoIterator<Item = &'static str>) -> Report {
    let mut total = Report::default();
    for suite in suites {
        let (lines, blob) = files(suite);
        let report = pollster::block_on(run_suite(gpu, &lines, &blob, 1));
        let (is_whole, line) = (report.left_out == 0, total.add_suite(suite, report));
        assert!(total.failures.is_empty(), "{line}");
        assert!(!is_whole || MANUAL.lines().any(|known| known == line), "docs/backends.md does not have: {line}");
    }
    total
}

/// Nearly all the time goes to compiling. These runs have most kernels in common, and so are one test: one after the
/// other, the later ones find those in the driver's cache.
#[test]
fn with_a_gpus_kernels_under_each_set_of_limits() {
    let builder = || crate::builder().tune_for(AdapterKind::Discrete);
    let total = passes(&builder().build().unwrap(), SUITES).to_string();
    assert!(total.lines().all(|line| MANUAL.contains(line)), "docs/backends.md does not have: {total}");

    let total = passes(&builder().limits(Limits::tiny()).build().unwrap(), SUITES).to_string();
    let counts = total.lines().last().unwrap();
    assert!(MANUAL.contains(counts), "docs/backends.md does not have: {counts}");

    passes(&builder().limits(Limits::webgpu()).build().unwrap(), SUITES);
    passes(&builder().limits(Limits::metal()).tune_for(AdapterKind::Integrated).build().unwrap(), SUITES);
}

#[test]
fn generic_kernels_and_a_software_adapters_give_the_same_bits() {
    let tuned = |kind| crate::builder().tune_for(kind).build().unwrap();
    let gpus = [tuned(AdapterKind::Discrete), tuned(AdapterKind::Software), Gpu::new().unwrap()];
    for suite in SUITES.into_iter().rev() {
        let (lines, blob) = files(suite);
        let reports = gpus.each_ref().map(|gpu| pollster::block_on(run_suite(gpu, &lines, &blob, 7)));
        for report in &reports {
            assert_eq!(report.failures, Vec::<String>::new(), "{suite}");
            assert!(report.digest == reports[0].digest, "{suite}");
        }
    }
}

#[test]
fn a_wrong_or_unknown_case_fails() {
    let (lines, mut blob) = files("reported");
    let first = lines.lines().next().unwrap();
    let run = |lines: &str, blob: &[u8]| pollster::block_on(run_suite(gpu(), lines, blob, 1));
    let right = run(first, &blob);
    assert_eq!(right.passed, 1);
    assert_eq!(run(&format!("{}\nnonsense", first.replace(r#""op":"#, r#""ops":"#)), &blob).failures.len(), 2);
    assert_eq!(run(first, &[]).failures.len(), 1);

    let case: serde_json::Value = serde_json::from_str(first).unwrap();
    let [start, len] = [0, 1].map(|index| case["want"][0]["data"][index].as_u64().unwrap() as usize);
    blob[start..start + len].iter_mut().for_each(|byte| *byte ^= 0x55);
    assert!(run(first, &blob).failures[0].contains("elements differ"));
}

#[test]
fn the_digest_tells_one_nan_from_another() {
    let case = r#"{"name":"nan","expr":{"op":"abs","args":[{"storage":0,"shape":[1],"strides":[1],"offset":0}]},
        "storages":[{"dtype":"f32","data":[0,4]}],"want":[{"dtype":"f32","shape":[1],"data":[0,4]}]}"#
        .replace('\n', "");
    let [one, other] =
        [0x7fc0_0001u32, 0x7fc0_0002].map(|nan| pollster::block_on(run_suite(gpu(), &case, &nan.to_le_bytes(), 1)));
    assert_eq!((one.passed, other.passed), (1, 1));
    assert_ne!(one.digest.0, other.digest.0);
}
