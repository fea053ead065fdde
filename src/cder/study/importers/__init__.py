"""Studies made from the public micro-expression data sets, as they are downloaded."""
