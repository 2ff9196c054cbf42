//! Reading COCO results and annotations.

use std::collections::HashMap;
use std::path::Path;

use programs::cli::{self, Result};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

pub struct Record {
    /// An id as text, so that 42, 42.0 and "42" are one image.
    pub image: String,
    pub category: String,
    /// x, y, width and height.
    pub bbox: [f64; 4],
    /// Annotations have none.
    pub score: Option<f64>,
    pub is_crowd: bool,
    /// The record as it stood in the file.
    pub text: Box<RawValue>,
}

#[derive(Default)]
pub struct File {
    pub records: Vec<Record>,
    pub category_names: HashMap<String, String>,
}

#[derive(Deserialize)]
struct Annotations {
    annotations: Vec<Box<RawValue>>,
    #[serde(default)]
    categories: Vec<Value>,
}

pub fn read(path: &Path, needs_scores: bool) -> Result<File> {
    cli::about(path, || {
        let bytes = std::fs::read(path)?;
        match encoding_rs::UTF_8.decode(&bytes) {
            (text, _, false) => parse(&text, needs_scores),
            (_, encoding, true) => Err(format!("it is not valid {}", encoding.name()).into()),
        }
    })
}

pub fn parse(text: &str, needs_scores: bool) -> Result<File> {
    let parsed = if text.trim_start().starts_with('{') {
        serde_json::from_str(text)
    } else {
        serde_json::from_str(text).map(|annotations| Annotations { annotations, categories: Vec::new() })
    };
    let Annotations { annotations, categories } = parsed.map_err(|error| {
        format!(
            "not a list of COCO results, nor COCO annotations: {error}. NaN and Infinity are not JSON, and JSON Lines \
             must first be put in one list, as `jq --slurp .` does"
        )
    })?;
    let count = annotations.len();
    let records = annotations.into_iter().enumerate().map(|(index, text)| {
        record(text, needs_scores).map_err(|error| format!("record {} of {count} (index {index}): {error}", index + 1))
    });
    let name = |category: &Value| Some((id(category.get("id")?)?, category.get("name")?.as_str()?.into()));
    Ok(File {
        records: records.collect::<std::result::Result<_, _>>()?,
        category_names: categories.iter().filter_map(name).collect(),
    })
}

fn record(text: Box<RawValue>, needs_score: bool) -> Result<Record> {
    let fields: HashMap<String, &RawValue> = serde_json::from_str(text.get()).map_err(|_| "it is not an object")?;
    let bbox = |value: &Value| {
        let [x, y, width, height] = value.as_array()?.as_slice() else { return None };
        Some([number(x)?, number(y)?, number(width)?, number(height)?])
    };
    Ok(Record {
        image: field(&fields, "image_id", "a whole number or a string", id)?,
        category: field(&fields, "category_id", "a whole number or a string", id)?,
        bbox: field(&fields, "bbox", "four finite numbers, [x, y, width, height]", bbox)?,
        score: needs_score.then(|| field(&fields, "score", "a finite number", number)).transpose()?,
        is_crowd: fields.get("iscrowd").is_some_and(|flag| ["1", "1.0", "true"].contains(&flag.get())),
        text: text.clone(),
    })
}

fn field<T>(
    fields: &HashMap<String, &RawValue>,
    name: &str,
    expected: &str,
    read: impl Fn(&Value) -> Option<T>,
) -> Result<T> {
    let text = fields.get(name).ok_or_else(|| format!("`{name}` is missing"))?.get();
    let value = serde_json::from_str(text).ok().and_then(|value| read(&value));
    Ok(value.ok_or_else(|| format!("`{name}` must be {expected}, not {text:.60}"))?)
}

/// Within the range of `f32`, so that no area overflows.
fn number(value: &Value) -> Option<f64> {
    value.as_f64().filter(|&number| (number as f32).is_finite())
}

fn id(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) if !number.is_f64() => Some(number.to_string()),
        // Past 2^53, different ids would round to one.
        _ => value.as_f64().filter(|id| id.fract() == 0.0 && id.abs() < 2f64.powi(53)).map(|id| id.to_string()),
    }
}

/// Results as a detector gives them before NMS: several near boxes for each object.
pub fn sample() -> String {
    let mut random = fastrand::Rng::with_seed(7);
    let mut records = Vec::new();
    for object in 0..60 {
        let bbox = [0..480, 0..320, 60..160, 60..160].map(|range| random.i32(range));
        for _ in 0..random.u8(1..6) {
            let (bbox, score) = (bbox.map(|side| side + random.i32(0..14)), f64::from(random.u8(5..100)) / 100.0);
            let (image, category) = (object / 6, 1 + object % 3);
            records.push(serde_json::json!({"image_id": image, "category_id": category, "bbox": bbox, "score": score}));
        }
    }
    Value::from(records).to_string()
}
