# The demo: a small simulated study, which the first run makes in resources/demo.
# Name your own sheets here to run another, or give it a folder of its own with `cder init`.
recordings: resources/demo/config/recordings.csv
samples: resources/demo/config/samples.csv
simulated: true

train:
  models: [majority, flow_svm, fusion_cmc]
