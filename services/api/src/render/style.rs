pub const STYLE: &str = include_str!("../../assets/style.css");
