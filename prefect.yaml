# Deployments for a work pool named docclean: see docs/scheduling.md. `docclean serve` needs none of this.
name: docclean

deployments:
  - name: default
    entrypoint: flows/clean_and_ocr.py:clean_and_ocr
    parameters:
      input_dir: data/samples
      output_dir: out
    concurrency_limit: # a run that falls due during a long one waits for it
      limit: 1
      collision_strategy: ENQUEUE
    work_pool: &pool
      name: docclean
  - name: default
    entrypoint: flows/train.py:train
    work_pool: *pool
  - name: default
    entrypoint: flows/evaluate.py:evaluate
    work_pool: *pool
