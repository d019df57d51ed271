- path: root.train
  guarantee: 75%
- path: root.train.jo_dot_smith
  guarantee: {weight: 2}
- path: root.serve
  guarantee: 25%
  limit: 50%
  partitions:
    gpu:
      guarantee: {absolute: {gpu: 2, memory: 64GiB}}
