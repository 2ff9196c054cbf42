use super::*;

const RECORDS: [&str; 4] = [
    r#"{"image_id": "a", "category_id": 1, "bbox": [0, 0, 10, 10], "score": 0.5, "note": 1.50}"#,
    r#"{"image_id": "a", "category_id": 1.0, "bbox": [1, 0, 10, 10], "score": 0.4}"#,
    "{\r\n  \"image_id\": \"a\", \"category_id\": 2, \"bbox\": [0, 1, 10, 10], \"score\": 0.3\r\n}",
    r#"{"image_id": 7, "category_id": 1, "bbox": [0, 0, 10, 10], "score": 1e-1, "id": 123456789012345678901234567890}"#,
];

#[test]
fn survivors_are_written_untouched() {
    let folder = std::env::temp_dir().join(format!("stridewise-detections-{}", std::process::id()));
    std::fs::create_dir_all(&folder).unwrap();
    let [input, output, picture] =
        ["in.json", "out.json", "out.png"].map(|name| folder.join(name).display().to_string());
    let all = format!("\u{feff}[\r\n{}\r\n]\r\n", RECORDS.join(",\r\n"));
    let cases: [(&str, _, &[usize]); 4] = [
        (&all, "--iou=0.5", &[0, 2, 3]),
        (&all, "--class-agnostic", &[0, 3]),
        (&all, "--iou=0.9", &[0, 1, 2, 3]),
        ("[]", "--iou=0", &[]),
    ];
    for (text, flag, survivors) in cases {
        std::fs::write(&input, text).unwrap();
        run(&Options::parse_from(["", &input, flag, "-o", &output, "--truth", &input, "--picture", &picture])).unwrap();
        let want: Vec<_> = survivors.iter().map(|&index| RECORDS[index]).collect();
        assert_eq!(std::fs::read_to_string(&output).unwrap(), format!("[{}]\n", want.join(",\n")));
        assert!(image::open(&picture).is_ok());
    }
    std::fs::remove_dir_all(folder).unwrap();
}

#[test]
fn recall_counts_objects_that_a_survivor_of_their_image_and_category_covers() {
    let found = coco::parse(&format!("[{}]", RECORDS.join(",")), true).unwrap().records;
    let truth = r#"{"categories": [{"id": 1, "name": "cat"}], "annotations": [
        {"image_id": "7", "category_id": 1, "bbox": [0, 0, 10, 5]},
        {"image_id": 7, "category_id": 1, "bbox": [0, 0, 10, 4]},
        {"image_id": 8, "category_id": 1, "bbox": [0, 0, 10, 10]},
        {"image_id": 7, "category_id": 10, "bbox": [0, 0, 10, 10]},
        {"image_id": 7, "category_id": 2, "bbox": [0, 0, 10, 10], "iscrowd": 1}]}"#;
    let lines =
        recall_lines(&Gpu::new().unwrap(), &coco::parse(truth, false).unwrap(), &found.iter().collect::<Vec<_>>());
    assert_eq!(
        lines.unwrap(),
        ["category 1 (cat): 0.333 (1 of 3)", "category 10: 0.000 (0 of 1)", "all: 0.250 (1 of 4)"]
    );
}

#[test]
fn a_bad_record_is_named_by_position_and_field() {
    for (old, new, cause) in [
        ("[1, 0, 10, 10]", "[1, 0, 10]", "`bbox` must be four finite numbers, [x, y, width, height], not [1, 0, 10]"),
        ("0.4", "\"high\"", "`score` must be a finite number"),
        ("0.4", "NaN", "`score` must be a finite number"),
        ("[1, 0,", "[-Infinity, 0,", "`bbox` must be four finite numbers"),
        ("0.4", "1e999", "`score` must be a finite number"),
        ("\"image_id\"", "\"image\"", "`image_id` is missing"),
        (RECORDS[1], "null", "it is not an object"),
    ] {
        let error = coco::parse(&format!("[{}, {}]", RECORDS[0], RECORDS[1].replace(old, new)), true).err().unwrap();
        assert!(error.to_string().starts_with(&format!("record 2 of 2 (index 1): {cause}")), "{error}");
    }
}
