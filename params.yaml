# yaml-language-server: $schema=models/params.schema.json
# The only source of settings. Edit it, then run `dvc repro`: only what changed trains again.
# docs/settings.md describes every key.
format: 1

data: # File names are in data/raw.
  train: train.csv
  test: test.csv
  sample: gender_submission.csv
  id: PassengerId
  target: Survived
  withhold: [Name, Ticket, Cabin] # Steps can read these; models cannot.

metric: accuracy

folds: {kind: stratified, n: 5, seed: 42} # `kind: holdout` blends on 30% of the rows instead.

features: # A step is a built-in, or the import path of your own in src/competition/.
  base:
    steps:
      - competition.people.title_and_family
      - competition.cabins.deck
      - competition.tickets.TicketGroup: {columns: [Ticket, Fare]}
  kin: # How the others in a passenger's party fared, worked out inside each fold.
    from: [base]
    steps:
      - target_encode: {columns: [Ticket, [Ticket, IsMan]], smoothing: 2}

models: # Each writes models/oof/NAME/oof.parquet and test.parquet.
  lgbm: {learner: lightgbm, features: kin, params: {num_leaves: 8}}
  xgb: {learner: xgboost, features: kin, params: {max_depth: 4}}
  cat: {learner: catboost, features: kin, params: {depth: 4}}
  forest: {learner: random_forest, features: base}
  svm: {learner: svm, features: base}
  knn: {learner: knn, features: base}

stack:
  models: # Meta-models, over all the models above unless they list `inputs:`.
    weighted: {learner: weighted}
    greedy: {learner: greedy}
    logit: {learner: logistic}
  submit: auto # Or any model's name.

run:
  workers: auto

kaggle:
  competition: titanic
