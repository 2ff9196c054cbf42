use super::*;

const RECORDS: [&str; 4] = [
    r#"{"image_id": "a", "category_id": 1, "bbox": [0, 0, 10, 10], "score": 0.5, "note": 1.50}"#,
    r#"{"image_id": "a", "category_id": 1.0, "bbox": [1, 0, 10, 10], "score": 0.4}"#,
    "{\r\n  \"image_id\": \"a\", \"category_id\": 2, \"bbox\": [0, 1, 10, 10], \"score\": 0.3\r\n}",
    r#"{"image_id": 7, "category_id": 1, "bbox": [0, 0, 10, 10], "score": 1e-1, "id": 123456789012345678901234567890}"#,
];

#[test]
fn survivors_are_written_untouched() {
    let folder = tempfile::tempdir().unwrap();
    let [input, output, picture] =
        ["in.json", "out.json", "out.png"].map(|name| folder.path().join(name).display().to_string());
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
        ("0.4", "1e999", "`score` must be a finite number"),
        ("\"image_id\"", "\"image\"", "`image_id` is missing"),
        (RECORDS[1], "null", "it is not an object"),
    ] {
        let error = coco::parse(&format!("[{}, {}]", RECORDS[0], RECORDS[1].replace(old, new)), true).err().unwrap();
        assert!(error.to_string().starts_with(&format!("record 2 of 2 (index 1): {cause}")), "{error}");
    }
}

#[test]
fn text_that_is_not_one_json_list_is_refused_by_line_and_column() {
    let list = |second: String| format!("[{},\n{second}]", RECORDS[0]);
    for (text, place, hint) in [
        (list(RECORDS[1].replace("0.4", "NaN")), "line 2 column 72", "NaN"),
        (list(RECORDS[1].replace("[1,", "[-Infinity,")), "line 2 column 49", "Infinity"),
        (RECORDS[..2].join("\r\n"), "line 1", "JSON Lines"),
        (format!("[{}]\n[{}]", RECORDS[0], RECORDS[1]), "line 2 column 1", "JSON Lines"),
    ] {
        let error = coco::parse(&text, true).err().unwrap().to_string();
        assert!(error.contains(place) && error.contains(hint), "{error}");
    }
    for text in ["", "{}", "[] x", "1 2", &format!("[{},\n", RECORDS[0])] {
        assert!(coco::parse(text, true).err().unwrap().to_string().starts_with("not a list"), "{text}");
    }
}

#[test]
fn truth_about_other_images_or_categories_gets_a_warning() {
    let records = |text: &str| coco::parse(&format!("[{text}]"), true).unwrap().records;
    let warning = |truth: &str| mismatch(&records(RECORDS[0]), &records(truth));
    assert!(warning(RECORDS[3]).unwrap().contains("no image in common"));
    assert!(warning(RECORDS[2]).unwrap().contains("no category in common"));
    assert!(warning(&RECORDS[2..].join(",")).unwrap().contains("no image has the same category"));
    assert_eq!(warning(&RECORDS[1..].join(",")), None);
    assert!(mismatch(&[], &records(RECORDS[0])).unwrap().contains("no results"));
}

#[test]
fn the_picture_does_not_replace_the_records() {
    let folder = tempfile::tempdir().unwrap();
    let [output, same] = ["out", "./out"].map(|name| folder.path().join(name).display().to_string());
    let error = run(&Options::parse_from(["", "-o", &output, "--picture", &same])).unwrap_err();
    assert!(error.to_string().contains("would replace the records"), "{error}");
}

#[test]
fn small_boxes_far_from_the_origin_keep_their_size() {
    let twin = r#"{"image_id": 1, "category_id": 1, "bbox": [50000000.1, 54000000.1, 0.4, 0.4], "score": 0.5}"#;
    let found = coco::parse(&format!("[{twin}, {}]", twin.replace("0.5", "0.6")), true).unwrap().records;
    assert_eq!(suppress(&Gpu::new().unwrap(), &found, &Options::parse_from([""])).unwrap(), [false, true]);
}

#[cfg(unix)]
#[test]
fn a_descriptor_is_added_to_and_a_file_keeps_its_links_and_permissions() {
    use std::fs;
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::{PermissionsExt, symlink};

    let folder = tempfile::tempdir().unwrap();
    let [log, stream, link] = ["log", "stream", "link"].map(|name| folder.path().join(name));
    symlink("log", &link).unwrap();
    output::write_whole(&link, b"old ").unwrap();
    let open = fs::File::options().append(true).open(&log).unwrap();
    symlink(format!("/dev/fd/{}", open.as_raw_fd()), &stream).unwrap();
    output::write_whole(&stream, b"new").unwrap();
    assert_eq!(fs::read_to_string(&log).unwrap(), "old new");
    if cfg!(target_os = "linux") {
        let mut other =
            std::process::Command::new("sleep").arg("60").stdout(open.try_clone().unwrap()).spawn().unwrap();
        let names = [format!("/proc/thread-self/fd/{}", open.as_raw_fd()), format!("/proc/{}/fd/1", other.id())];
        names.iter().for_each(|name| output::write_whole(Path::new(name), b"er").unwrap());
        other.kill().and_then(|()| other.wait()).unwrap();
        assert_eq!(fs::read_to_string(&log).unwrap(), "old newerer");
    }

    fs::set_permissions(&log, fs::Permissions::from_mode(0o600)).unwrap();
    output::write_whole(&link, b"other").unwrap();
    assert_eq!(fs::read_to_string(&log).unwrap(), "other");
    assert_eq!(fs::metadata(&log).unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 3);
}
