//! What the model expects a broker to do with one case.

use crate::{
    contract::Case,
    model::{Model, journey::Prediction},
};

pub fn predict(model: &Model, case: &Case) -> Prediction {
    model.predict(case)
}
