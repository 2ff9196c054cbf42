//! A call that differs from its kernel's declaration is refused.

use super::Mode;
use crate::api::Gpu;
use crate::launch::call;
use crate::plan::Space;
use crate::types::{BoxFormat, Comparison, DType, Measure, Precision};

/// Calls `sort_merge` through a struct with these fields, and gives the error. Every binding gets `$view`.
macro_rules! refusal {
    ($gpu:ident, $view:expr, $space:expr, [$($binding:ident),+], [$($argument:ident),+] $(, $comparison:ident)?) => {{
        call! { struct SortMerge { bindings: $($binding),+; arguments: $($argument),+; $(variant: $comparison;)? } }
        let call = SortMerge { $($binding: $view,)+ $($argument: 1,)+ $($comparison,)? };
        $gpu.launcher("test", Mode::Explain).threads(&call, $space, 1, 1).err().map(|error| error.to_string())
    }};
}

#[test]
fn each_kind_of_mismatch_is_named() {
    let gpu = Gpu::new().unwrap();
    let tensor = gpu.zeros([4], DType::U64).unwrap();
    let (whole, part) = (&tensor.0, &tensor.slice(0, 1..).unwrap().0);
    let narrow = &gpu.zeros([4], DType::U32).unwrap().0;
    let (none, one) = (&Space::default(), &Space::new(&[4], [whole.footprint(1)]));
    let comparison =
        Comparison { measure: Measure::Iou, format: BoxFormat::Xyxy, offset: 0, precision: Precision::F32 };
    assert_eq!(refusal!(gpu, whole, none, [lists, sorted], [count, width]), None);
    for (error, cause) in [
        (refusal!(gpu, whole, none, [sorted, lists], [count, width]), r#"it binds ["lists", "sorted"]"#),
        (refusal!(gpu, whole, none, [lists], [count, width]), r#"called with ["lists"]"#),
        (refusal!(gpu, whole, none, [lists, sorted], [width, count]), r#"it takes ["count", "width"]"#),
        (refusal!(gpu, whole, none, [lists, sorted], [count, width, more]), "more"),
        (refusal!(gpu, whole, one, [lists, sorted], [count, width]), "it has 0 operands"),
        (refusal!(gpu, whole, none, [lists, sorted], [count, width], comparison), "comparison"),
        (refusal!(gpu, part, none, [lists, sorted], [count, width]), "`lists` must be a whole tensor"),
        (refusal!(gpu, narrow, none, [lists, sorted], [count, width]), "elements of 8 bytes, but was given u32"),
    ] {
        assert!(error.as_ref().is_some_and(|error| error.contains("sort_merge") && error.contains(cause)), "{error:?}");
    }
}
