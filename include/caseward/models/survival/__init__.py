"""Time-to-event learning: "will the case still be going so long from now?", for any horizon.

An open case answers that for every horizon that has passed, so it teaches from its first day, and the
slow cases are not lost (landmarking; van Houwelingen, 2007). Any binary learner can learn it.

`questions` makes the training rows, `baseline` answers by age alone, `calendar` measures the time ahead,
and `curves` turns the answers into quantiles.
"""
