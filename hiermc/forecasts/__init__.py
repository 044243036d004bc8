"""The errors to expect on the hyper-parameters, before there are data and without sampling."""
