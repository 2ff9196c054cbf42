//! Random graphs against the CPU. The `graphs` example runs many more.

use properties::Device;
use properties::graphs::{Coverage, Setting, check_graphs};

/// Checks graphs, whose schedules must have each of these texts.
#[track_caller]
fn check(setting: Setting, cases: u32, labels: &[&str]) -> Coverage {
    let coverage = check_graphs(&Device::new(setting.builder()), setting.size, cases, 1);
    for text in labels {
        assert!(coverage.kernels.iter().any(|label| label.contains(text)), "no {text:?} in {coverage:#?}");
    }
    assert!(coverage.recordings > 0 && coverage.outputs_among_inputs > 0, "{coverage:#?}");
    assert!(3 * coverage.mostly_nan < coverage.results, "{coverage:#?}");
    coverage
}

#[test]
fn with_a_gpus_kernels() {
    let labels = ["flat 1D grid", "3D grid", "tiles", "iota", "take", "sort", "c64"];
    assert!(check(Setting::GPU, 60, &labels).type_errors > 0);
}

#[test]
fn with_a_software_adapters_kernels_and_few_bindings() {
    check(Setting::SOFTWARE, 30, &["take", "sort"]);
}

#[test]
fn under_tiny_limits() {
    check(Setting::TINY, 45, &["take", "of parts"]);
}

#[test]
fn of_rows() {
    check(Setting::ROWS, 45, &["rows of", "sum, ", "mean, "]);
    check(Setting::ROWS_IN_PAGES, 15, &["of parts"]);
}

#[test]
fn with_generic_kernels() {
    check(Setting::GENERIC, 40, &["iota", "take", "sort"]);
    check(Setting::GENERIC_ROWS, 20, &["rows of"]);
}

#[test]
fn of_scans_and_scatters() {
    let check_features = |setting, cases, features: &[&str]| {
        let coverage = check(setting, cases, &[]);
        for text in features {
            assert!(coverage.features.iter().any(|feature| feature.contains(text)), "no {text:?} in {coverage:#?}");
        }
        assert!(coverage.scatters_in_place > 0, "{coverage:#?}");
    };
    let kinds = ["Scan Sum", "Scatter Add", "Pad", "Random"];
    let scans = ["Scan Max", "Scan Min", "Scan Product", "Prod", "Scatter Replace", "Scatter Max", "Scatter Min"];
    let others = ["Pad Fill", "Pad Wrap", "Pad Clamp", "Pad Reflect", "Bits", "Uniform", "Normal", "Variable"];
    check_features(Setting::SCANS, 70, &[&kinds[..], &scans, &others].concat());
    check_features(Setting::SCANS_IN_PAGES, 25, &kinds);
    check_features(Setting::TINY_SCANS, 25, &kinds);
}

#[test]
fn of_large_tensors() {
    check(Setting::LARGE, 14, &["lookup"]);
}
