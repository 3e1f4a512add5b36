"""The adapter to Airflow. No other package imports it."""
