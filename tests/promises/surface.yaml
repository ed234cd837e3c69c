# What programs may rely on; pins.py has the notation. Add to it with
# python -m tests.promises.record
GET /api/v1/agents: [limit=100, offset=0, project]
GET /api/v1/agents answer: [complete, items, next_offset, total]
GET /api/v1/arenas: [limit=100, offset=0, project]
GET /api/v1/arenas answer: [complete, items, next_offset, total]
GET /api/v1/arenas answer.items[]: [battles, failed, headline, models, name, skipped]
GET /api/v1/findings: [limit=100, offset=0, project]
GET /api/v1/findings answer: [complete, items, next_offset, total]
GET /api/v1/findings answer.items[]: [finding, opened, resolved, status]
GET /api/v1/findings answer.items[].finding: [advice, at, headline, key, kind, message, metric, page,
  query, severity, subject, title]
GET /api/v1/leaderboard: [arena, needs arena, project]
GET /api/v1/leaderboard answer: [battles, ci, conditions, controls, disagreement, headline, models,
  notes, readings, skipped, skipped_rows]
GET /api/v1/leaderboard answer.ci: [by_prompt, cluster, clusters, method, rounds, seed]
GET /api/v1/leaderboard answer.controls[]: [ci_lower, ci_upper, column_a, column_b, value]
GET /api/v1/leaderboard answer.models[]: [ci_lower, ci_upper, fixed, group, losses, name, organisation,
  rank, rank_best, rank_worst, rating, status, tier, ties, uncontrolled_rank, uncontrolled_rating,
  wins]
GET /api/v1/leaderboard answer.readings[]: [basis, better, columns, doubts, format, kind, left_out,
  means, name, records, rows, summary]
GET /api/v1/leaderboard answer.readings[].doubts[]: [flags, message]
GET /api/v1/leaderboard answer.skipped_rows[]: [line, reason, source]
GET /api/v1/openapi.json: []
GET /api/v1/project-labels: []
GET /api/v1/projects: [limit=100, offset=0]
GET /api/v1/projects answer: [complete, items, next_offset, total]
GET /api/v1/report: [arena, project, title='']
GET /api/v1/runs: [limit=100, offset=0, project]
GET /api/v1/runs answer: [complete, items, next_offset, total]
GET /api/v1/runs answer.items[]: [best, best_at, findings, is_judged, keep, last10, levels, mean,
  media, metric, metrics, name, notes, outcome, points, problems, reason, settings, settled_at, skipped,
  slope, story, trend, unchecked, unchecked_kinds, verdict, x]
GET /api/v1/runs answer.items[].findings[]: [advice, at, kind, message, metric, severity]
GET /api/v1/runs answer.items[].levels: [best, now, start]
GET /api/v1/runs answer.items[].media[]: [episode, kind, name, step]
GET /api/v1/version: [project]
GET /api/v1/version answer: [complete, version]
GET /executions: [agent, limit=50, offset=0, project, tool_name]
GET /executions answer: [executions]
GET /executions answer.executions[]: [created_at, error_message, execution_time_ms, id, session_id,
  success, tool_name, user_rating]
GET /health: []
GET /health answer: [status]
GET /metrics: [agent, project, tool_name]
GET /metrics answer: [metrics]
GET /metrics answer.metrics[]: [avg_execution_time_ms, avg_user_rating, success_rate, tool_name, total_calls]
GET /rl/episodes: [agent, limit=20, offset=0, project, tool_name]
GET /rl/episodes answer: [episodes]
GET /rl/episodes answer.episodes[]: [created_at, episode_reward, outcome, session_id, tool_sequence]
GET /rl/metrics: [agent, project]
GET /rl/metrics answer: [config, policy_metrics, rl_enabled, tool_metrics]
GET /rl/metrics answer.config: [discount_factor, exploration_rate, learning_rate, min_samples]
GET /rl/metrics answer.policy_metrics: [avg_action_value, total_policies]
GET /rl/metrics answer.tool_metrics: [avg_success_rate, avg_user_rating, total_tools]
GET /rl/policy/{tool_name}: [agent, limit=100000, needs tool_name, offset=0, project, tool_name]
GET /rl/policy/{tool_name} answer: [policies, tool_name, total_contexts]
GET /rl/policy/{tool_name} answer.policies[]: [action_value, context_hash, last_updated, visit_count]
POST /api/v1/battles: [body takes application/json, idempotency-key, needs body, project]
POST /api/v1/battles answer: [duplicate, stored]
POST /api/v1/battles body: [arena, battles, needs arena, needs battles]
POST /api/v1/battles body.battles[]: [model_a, model_b, needs model_a, needs model_b, needs winner,
  winner]
POST /api/v1/mutes: [body takes application/json, needs body, project]
POST /api/v1/mutes answer: [key, muted]
POST /api/v1/mutes body: [key, muted=True, needs key]
POST /api/v1/points: [body takes application/json, idempotency-key, needs body, project]
POST /api/v1/points answer: [duplicate, stored]
POST /api/v1/points body: [config, needs points, needs run, points, run]
POST /api/v1/points body.config: []
POST /api/v1/points body.points[]: [step]
POST /api/v1/samples: [body takes application/json, idempotency-key, needs body, project]
POST /api/v1/samples answer: [duplicate, stored]
POST /api/v1/samples body: [needs run, needs samples, run, samples]
POST /api/v1/samples body.samples[]: [completion, needs completion, needs prompt, needs reward, needs
    step, prompt, reward, step]
POST /executions: [agent, body takes application/json, idempotency-key, needs body, project]
POST /executions answer: [id]
POST /executions body: [arguments, error_message, execution_time_ms, needs session_id, needs success,
  needs tool_name, query, result, session_id, success, tool_name]
POST /feedback: [agent, body takes application/json, idempotency-key, needs body, project]
POST /feedback answer: [status]
POST /feedback body: [execution_id, feedback, needs execution_id, needs rating, rating]
POST /rl/recommendations: [agent, body takes application/json, needs body, project]
POST /rl/recommendations answer: [query, recommendations]
POST /rl/recommendations answer.recommendations[]: [basis, confidence, metrics, reason, tool_name,
  value, visits]
POST /rl/recommendations answer.recommendations[].metrics: [avg_rating, success_rate, total_calls]
POST /rl/recommendations body: [available_tools, previous_tool, query='', session_id, session_length=0]
POST /sessions/{session_id}/feedback: [agent, body takes application/json, idempotency-key, needs
    body, needs session_id, project, session_id]
POST /sessions/{session_id}/feedback body: [feedback, needs rating, rating]
POST /sessions/{session_id}/finalize: [agent, idempotency-key, needs session_id, outcome takes failure,
  outcome takes partial, outcome takes success, outcome='success', project, session_id]
POST /sessions/{session_id}/finalize answer: [already_finalized, created_at, episode_reward, outcome,
  session_id, status, tool_sequence]
POST /v1/traces: [body takes application/json, body takes application/x-protobuf, project]
python ArenaState: [from_dict, get_elo, get_model_stats, last_updated, models, to_dict, total_battles]
python ArenaState(): ['#1 models', '#2 total_battles', '#3 last_updated', last_updated='', models=<factory>,
  total_battles=0]
python ArenaState.from_dict(): ['#1 data', data, needs data]
python ArenaState.get_elo(): ['#1 model', model, needs model]
python ArenaState.get_model_stats(): ['#1 model', model, needs model]
python ArenaState.models[]: [ci_lower, ci_upper, ci_width, elo, from_dict, losses, ties, to_dict,
  total_battles, win_rate, wins]
python ArenaState.models[].from_dict(): ['#1 data', data, needs data]
python ArenaState.models[].to_dict(): []
python ArenaState.to_dict(): []
python ArenaState.to_dict() result: [last_updated, models, total_battles]
python ArenaState.to_dict() result.models: []
python BASE: [is 10.0]
python Client: [__enter__, battle, close, flush, log, project, run, sample, spool, timeout]
python Client(): ['#1 url', '#2 token', config=None, needs url, project=None, run=None, spool=None,
  timeout=10.0, token=None, url]
python Client.battle(): ['#1 model_a', '#2 model_b', '#3 winner', '**', arena='arena', model_a, model_b,
  needs model_a, needs model_b, needs winner, winner]
python Client.close(): ['#1 timeout', timeout=None]
python Client.flush(): ['#1 timeout', timeout=None]
python Client.log(): ['#1=None', '**']
python Client.sample(): ['#1 step', '#2 prompt', '#3 completion', '#4 reward', '**', completion, needs
    completion, needs prompt, needs reward, needs step, prompt, reward, step]
python DEFAULT_ELO: [is 1000.0]
python DEFAULT_NUM_BOOTSTRAP: [is 100]
python INIT_RATING: [is 1000.0]
python Logger: [image, log, path, sample, video]
python Logger(): ['#1 path', '#2 config', config=None, needs path, path]
python Logger.image(): ['#1 step', '#2 name', '#3 image', image, name, needs image, needs name, needs
    step, step]
python Logger.log(): ['#1=None', '**']
python Logger.sample(): ['#1 step', '#2 prompt', '#3 completion', '#4 reward', '**', completion, needs
    completion, needs prompt, needs reward, needs step, prompt, reward, step]
python Logger.video(): ['#1 step', '#2 name', '#3 video', '#4 fps', fps=30, name, needs name, needs
    step, needs video, step, video]
python ModelStats: [ci_lower, ci_upper, ci_width, elo, from_dict, losses, ties, to_dict, total_battles,
  win_rate, wins]
python ModelStats(): ['#1 elo', '#2 wins', '#3 losses', '#4 ties', '#5 ci_lower', '#6 ci_upper', ci_lower=None,
  ci_upper=None, elo=1000.0, losses=0, ties=0, wins=0]
python ModelStats.from_dict(): ['#1 data', data, needs data]
python ModelStats.to_dict(): []
python ModelStats.to_dict() result: [ci_lower, ci_upper, elo, losses, ties, wins]
python RLService: [calculate_reward, close, discount_factor, enabled, exploration_rate, feedback_service,
  finalize_session, from_url, get_learning_stats, get_sequence_recommendations, get_successful_sequences,
  get_tool_confidence, get_tool_recommendations, learning_rate, log_episode, metrics_tracker, min_samples,
  record_call, session, tool_selector, update_policy]
python RLService(): ['#1 feedback_service', '**', feedback_service, needs feedback_service, seed=None]
python RLService() settings: [batch_size, discount_factor, exploration_decay, exploration_rate, keywords,
  learning_rate, min_exploration_rate, min_samples, replay_buffer_size, reward, ucb_c]
python RLService.calculate_reward(): ['#1 execution', execution, needs execution]
python RLService.close(): []
python RLService.feedback_service: [add_user_feedback, close, enabled, get_recent_executions, get_tool_metrics,
  log_execution]
python RLService.feedback_service.add_user_feedback(): ['#1 execution_id', '#2 rating', '#3 feedback',
  execution_id, feedback=None, idempotency_key=None, needs execution_id, needs rating, rating]
python RLService.feedback_service.close(): []
python RLService.feedback_service.get_recent_executions(): ['#1 tool_name', '#2 limit', limit=50,
  tool_name=None]
python RLService.feedback_service.get_recent_executions() result[]: [created_at, execution_time_ms,
  id, session_id, success, tool_name, user_rating]
python RLService.feedback_service.get_tool_metrics(): ['#1 tool_name', tool_name=None]
python RLService.feedback_service.get_tool_metrics() result[]: [avg_execution_time_ms, avg_user_rating,
  success_rate, tool_name, total_calls]
python RLService.feedback_service.log_execution(): ['#1 session_id', '#2 tool_name', '#3 arguments',
  '#4 result', '#5 success', '#6 error_message', '#7 execution_time_ms', arguments=None, error_message=None,
  execution_time_ms=None, needs session_id, needs tool_name, result=None, session_id, success=True,
  tool_name]
python RLService.finalize_session(): ['#1 session_id', '#2 outcome', idempotency_key=None, needs session_id,
  outcome='success', session_id]
python RLService.finalize_session() result: [already_finalized, created_at, episode_reward, outcome,
  session_id, tool_sequence]
python RLService.from_url(): ['#1 db_url', '**', db_url=None, enabled=None]
python RLService.get_learning_stats(): []
python RLService.get_learning_stats() result: [episode_reward_stats, exploration_rate_stats, exploration_stats,
  replay_buffer_size, reward_stats, td_error_stats, update_count]
python RLService.get_learning_stats() result.episode_reward_stats: [count, latest, max, mean, min,
  std]
python RLService.get_learning_stats() result.exploration_rate_stats: [count, latest, max, mean, min,
  std]
python RLService.get_learning_stats() result.exploration_stats: [current_exploration_rate, initial_exploration_rate,
  tool_selection_counts, total_selections]
python RLService.get_learning_stats() result.reward_stats: [count, latest, max, mean, min, std]
python RLService.get_learning_stats() result.td_error_stats: [count, latest, max, mean, min, std]
python RLService.get_sequence_recommendations(): ['#1 recent_tools', '#2 available_tools', '#3 top_k',
  available_tools=None, needs recent_tools, recent_tools, top_k=5]
python RLService.get_successful_sequences(): ['#1 tool_name', '#2 limit', limit=20, tool_name=None]
python RLService.get_successful_sequences() result[]: [created_at, episode_reward, outcome, session_id,
  tool_sequence]
python RLService.get_tool_confidence(): ['#1 tool_name', '#2 context_hash', context_hash, needs context_hash,
  needs tool_name, tool_name]
python RLService.get_tool_recommendations(): ['#1 user_query', '#2 previous_tool', '#3 session_length',
  '#4 available_tools', available_tools=None, previous_tool=None, session_length=0, user_query='']
python RLService.get_tool_recommendations() result[]: [basis, confidence, metrics, reason, tool_name,
  value, visits]
python RLService.get_tool_recommendations() result[].metrics: [avg_rating, success_rate, total_calls]
python RLService.log_episode(): ['#1 session_id', '#2 tool_sequence', '#3 episode_reward', '#4 outcome',
  episode_reward, needs episode_reward, needs session_id, needs tool_sequence, outcome='success',
  session_id, tool_sequence]
python RLService.metrics_tracker: [flush, get_metric_summary, get_recent_metrics, record]
python RLService.metrics_tracker.flush(): []
python RLService.metrics_tracker.get_metric_summary(): ['#1 metric_name', '#2 window_size', metric_name,
  needs metric_name, window_size=100]
python RLService.metrics_tracker.get_metric_summary() result: [count, latest, max, mean, min, std]
python RLService.metrics_tracker.get_recent_metrics(): ['#1 metric_name', '#2 limit', limit=100, metric_name=None]
python RLService.metrics_tracker.get_recent_metrics() result[]: [extra_data, metric_name, timestamp,
  value]
python RLService.metrics_tracker.get_recent_metrics() result[].extra_data: [outcome, tool]
python RLService.metrics_tracker.record(): ['#1 metric_name', '#2 value', '#3 metadata', metadata=None,
  metric_name, needs metric_name, needs value, value]
python RLService.record_call(): ['#1 session_id', '#2 tool_name', '#3 success', '#4 execution_time_ms',
  '#5 query', '#6 error_message', arguments=None, error_message=None, execution_time_ms, idempotency_key=None,
  needs execution_time_ms, needs session_id, needs success, needs tool_name, query=None, result=None,
  session_id, success, tool_name]
python RLService.session(): ['#1 query', '#2 session_id', '#3 strategy', query='', session_id=None,
  strategy='epsilon_greedy']
python RLService.session() result: [__enter__, acall, call, close, id, last_execution_id, query, rate,
  recommend, record, timed]
python RLService.session() result.acall(): ['#1', '#2', '*', '**', 'needs #1', 'needs #2']
python RLService.session() result.call(): ['#1', '#2', '*', '**', 'needs #1', 'needs #2']
python RLService.session() result.close(): ['#1 outcome', outcome=None]
python RLService.session() result.rate(): ['#1 rating', '#2 feedback', feedback=None, needs rating,
  rating]
python RLService.session() result.recommend(): ['#1 tools', needs tools, tools]
python RLService.session() result.record(): ['#1 tool_name', '#2 success', '#3 execution_time_ms',
  '#4 error_message', '#5 arguments', '#6 result', arguments=None, error_message=None, execution_time_ms=None,
  needs success, needs tool_name, result=None, success, tool_name]
python RLService.session() result.timed(): ['#1 tool_name', '#2 arguments', arguments=None, needs
    tool_name, tool_name]
python RLService.session() result.timed() result: [error, result]
python RLService.tool_selector: [create_context_hash, get_exploration_stats, select_tool]
python RLService.tool_selector.create_context_hash(): ['#1 user_query', '#2 previous_tool', '#3 session_length',
  previous_tool=None, session_length=0, user_query='']
python RLService.tool_selector.get_exploration_stats(): []
python RLService.tool_selector.get_exploration_stats() result: [current_exploration_rate, initial_exploration_rate,
  tool_selection_counts, total_selections]
python RLService.tool_selector.select_tool(): ['#1 context_hash', '#2 available_tools', '#3 rl_policy',
  '#4 use_ucb', available_tools, context_hash, needs available_tools, needs context_hash, query='',
  rl_policy=None, strategy=None, use_ucb=True]
python RLService.update_policy(): ['#1 session_id', '#2 tool_name', '#3 context_hash', '#4 reward',
  '#5 next_context_hash', '#6 available_tools', '#7 is_terminal', '#8 execution_id', available_tools=None,
  context_hash, execution_id=None, is_terminal=False, needs context_hash, needs reward, needs session_id,
  needs tool_name, next_context_hash=None, reward, session_id, tool_name]
python SCALE: [is 400.0]
python UnknownExecutionError: [is a LookupError, is a ValueError]
python UnknownSessionError: [is a LookupError, is a ValueError]
python agent(): ['#1 frame_or_path', '#2 name', better=None, column=None, columns=None, day_first=None,
  decimal=None, encoding=None, frame_or_path, means=None, name=None, needs frame_or_path, records=None,
  sheet=None]
python compare(): ['#1 frame_or_path', at=None, better=None, by=None, column=None, columns=None, day_first=None,
  decimal=None, encoding=None, frame_or_path=(), groups=None, means=None, metric=None, records=None,
  rounds=5000, seed=0, sheet=None, where=None, x=None]
python compare() result: [_repr_html_, best, better, groups, headline, metric, mixed, notes, pairs,
  pairs_frame, plot, readings, save_figure, stretch, to_frame, to_latex, to_markdown, warnings, x]
python compare() result.groups[]: [ci_lower, ci_upper, curve, died_early, diverged, iqm, mean, name,
  results, runs, settings]
python compare() result.groups[].curve: [lower, upper, x, y]
python compare() result.pairs[]: [a, b, ci_lower, ci_upper, difference, improvement_lower, improvement_upper,
  less_stable, more_seeds, probability_of_improvement, winner]
python compare() result.pairs_frame(): []
python compare() result.pairs_frame() columns: [95% high, 95% low, A, B, Difference, Verdict]
python compare() result.plot(): []
python compare() result.readings[]: [basis, better, columns, doubts, format, kind, left_out, means,
  name, records, rows, summary]
python compare() result.readings[].doubts[]: [flags, message]
python compare() result.save_figure(): ['#1 path', needs path, path]
python compare() result.to_frame(): []
python compare() result.to_frame() columns: [95% high, 95% low, Died early, Group, Mean, Runs]
python compare() result.to_latex(): []
python compare() result.to_markdown(): []
python curve(): ['#1 frame_or_path', '#2 metric', '#3 x', '#4 by', arena=None, better=None, by=None,
  checkpoints=None, column=None, columns=None, day_first=None, decimal=None, encoding=None, evals=None,
  frame_or_path, means=None, metric=None, needs frame_or_path, records=None, sheet=None, x=None]
python curve() result: [__getitem__, __iter__, __len__, _repr_html_, checkpoint_notes, checkpoints,
  failures, headline, plot, readings, runs, to_frame, to_latex, to_markdown]
python curve() result.checkpoints[]: [arena, checkpoints, findings, headline, run, to_frame]
python curve() result.checkpoints[].checkpoints[]: [best, ci_lower, ci_upper, model, rating, reward,
  scale, step, tied]
python curve() result.checkpoints[].findings[]: [advice, at, kind, message, metric, severity]
python curve() result.checkpoints[].to_frame(): []
python curve() result.plot(): ['#1 run', run=None]
python curve() result.readings[]: [basis, better, columns, doubts, format, kind, left_out, means,
  name, records, rows, summary]
python curve() result.readings[].doubts[]: [flags, message]
python curve() result.runs[]: [best, best_at, findings, headline, is_judged, keep, last10, levels,
  mean, media, metric, metrics, name, notes, outcome, points, problems, reason, settings, settled_at,
  skipped, slope, story, trend, unchecked, unchecked_kinds, verdict, x]
python curve() result.runs[].findings[]: [advice, at, kind, message, metric, severity]
python curve() result.runs[].levels: [best, now, start]
python curve() result.runs[].media[]: [episode, kind, name, step]
python curve() result.to_frame(): []
python curve() result.to_frame() columns: [best, best_at, findings, last10, mean, metric, name, outcome,
  points, settled_at, slope, trend, verdict]
python curve() result.to_latex(): []
python curve() result.to_markdown(): []
python explain(): ['#1 frame_or_path', better=None, column=None, columns=None, day_first=None, decimal=None,
  encoding=None, frame_or_path, means=None, needs frame_or_path, records=None, sheet=None]
python get_feedback_service(): []
python get_rl_service(): []
python init_feedback_service(): ['#1 db_url', db_url=None]
python init_rl_service(): ['#1 feedback_service', '#10 min_exploration_rate', '#11 ucb_c', '#2 db_url',
  '#3 exploration_rate', '#4 learning_rate', '#5 discount_factor', '#6 min_samples', '#7 replay_buffer_size',
  '#8 batch_size', '#9 exploration_decay', batch_size=32, db_url=None, discount_factor=0.95, exploration_decay=0.995,
  exploration_rate=0.1, feedback_service=None, keywords=None, learning_rate=0.3, min_exploration_rate=0.01,
  min_samples=3, replay_buffer_size=10000, reward=None, seed=None, ucb_c=2.0]
python load_state(): ['#1 path', needs path, path]
python log_episode_reward(): ['#1 csv_path', '#10 phase', '#11 task_id', '#12 breakdown', '#2 episode',
  '#3 total_reward', '#4 tp_rate', '#5 fp_rate', '#6 fn_rate', '#7 exp_accuracy', '#8 terminal_bonus',
  '#9 milestones', breakdown=None, csv_path, episode, exp_accuracy=0.0, fn_rate=0.0, fp_rate=0.0,
  milestones=0, needs csv_path, needs episode, phase=1, reward=None, task_id='basic_oversight', terminal_bonus=0.0,
  total_reward=None, tp_rate=0.0]
python plot_component_breakdown(): ['#1 csv_path', '#2 out_path', csv_path, needs csv_path, out_path=None]
python plot_reward_curves(): ['#1 csv_path', '#2 out_path', '#3 title', csv_path, needs csv_path,
  out_path=None, title='SENTINEL Oversight Agent — GRPO Training']
python rank(): ['#1 frame_or_path', a=None, a_wins=None, anchor=None, audit=False, b=None, b_wins=None,
  better=None, blind_sheet=None, ci='auto', cluster=None, column=None, columns=None, control=(), day_first=None,
  decimal=None, encoding=None, frame_or_path, means=None, min_battles=0, models=None, needs frame_or_path,
  pair=None, people=(), plan=False, records=None, rounds=1000, scores=None, seed=0, sheet=None, since=None,
  swapped=None, tie=None, until=None, weight=None, where=None, winner=None]
python rank() result: [__getitem__, _repr_html_, audit, battles, ci, conditions, controls, disagreement,
  headline, models, notes, plan, plot, readings, skipped, skipped_rows, to_frame, to_latex]
python rank() result.audit: [__getitem__, checks, cycles, first_position_ci_lower, first_position_ci_upper,
  first_position_win_rate, headline, judges, notes, validation, votes_to_swap_top]
python rank() result.audit.checks[]: [figures, key, legend, needs, sentence, settled, status, title]
python rank() result.audit.checks[].figures[]: [count, flagged, high, low, name, reference, value]
python rank() result.audit.checks[].legend: [count, line, name, reference, unit, value]
python rank() result.audit.judges[]: [ci_lower, ci_upper, decided, first_position_win_rate, name]
python rank() result.audit.validation[]: [agreement, agreement_interval, battles, confusion, differences,
  differing, judge, kappa, kappa_interval, leader, people_agreement, people_agreement_interval, people_kappa,
  people_kappa_interval, people_leader, ratings, same_leader, top_pair, trust, win_rates]
python rank() result.audit.validation[].differences[]: [a, b, judge, people, prompt]
python rank() result.audit.validation[].ratings[]: [corrected, judge, name, people]
python rank() result.audit.validation[].ratings[].corrected: [high, low, value]
python rank() result.audit.validation[].ratings[].judge: [high, low, value]
python rank() result.audit.validation[].ratings[].people: [high, low, value]
python rank() result.audit.validation[].top_pair: [ahead, behind, gap, more_votes]
python rank() result.audit.validation[].top_pair.gap: [high, low, value]
python rank() result.audit.validation[].win_rates[]: [a, b, battles, corrected, judge, people]
python rank() result.audit.validation[].win_rates[].corrected: [high, low, value]
python rank() result.audit.validation[].win_rates[].judge: [high, low, value]
python rank() result.audit.validation[].win_rates[].people: [high, low, value]
python rank() result.ci: [by_prompt, cluster, clusters, method, rounds, seed]
python rank() result.controls[]: [ci_lower, ci_upper, column_a, column_b, value]
python rank() result.models[]: [ci_lower, ci_upper, fixed, group, losses, name, organisation, rank,
  rank_best, rank_worst, rating, status, tier, ties, uncontrolled_rank, uncontrolled_rating, wins]
python rank() result.plan: [budget, headline, neighbours, notes, pairs]
python rank() result.plan.neighbours[]: [battles, gap, lower, outlook, upper]
python rank() result.plan.pairs[]: [a, b, battles, met, win_chance]
python rank() result.plot(): ['#1 top', top=None]
python rank() result.readings[]: [basis, better, columns, doubts, format, kind, left_out, means, name,
  records, rows, summary]
python rank() result.readings[].doubts[]: [flags, message]
python rank() result.skipped_rows[]: [line, reason, source]
python rank() result.to_frame(): []
python rank() result.to_frame() columns: [ci_lower, ci_upper, fixed, group, losses, name, organisation,
  rank, rank_best, rank_worst, rating, status, tier, ties, uncontrolled_rank, uncontrolled_rating,
  wins]
python rank() result.to_latex(): []
python rebuild_state_from_logs(): ['#1 pk_logs_dir', '#2 models', models=None, needs pk_logs_dir,
  pk_logs_dir]
python rlboard: [ArenaState, BASE, Client, DEFAULT_ELO, DEFAULT_NUM_BOOTSTRAP, INIT_RATING, Logger,
  ModelStats, RLService, SCALE, UnknownExecutionError, UnknownSessionError, __version__, agent, compare,
  curve, explain, get_feedback_service, get_rl_service, init_feedback_service, init_rl_service, load_state,
  log_episode_reward, plot_component_breakdown, plot_reward_curves, rank, rebuild_state_from_logs,
  save_state, score, should_stop, sweep, update_stats]
python save_state(): ['#1 state', '#2 path', needs path, needs state, path, state]
python score(): ['#1 frame_or_path', allow_partial=False, baseline=None, better=None, cluster=None,
  column=None, columns=None, day_first=None, decimal=None, encoding=None, frame_or_path, history=False,
  item=None, means=None, model=None, needs frame_or_path, records=None, score=None, sheet=None]
python should_stop(): ['#1 path', '#2 metric', better=None, column=None, columns=None, day_first=None,
  decimal=None, encoding=None, means=None, metric=None, needs path, path, records=None, sheet=None]
python sweep(): ['#1 frame_or_path', '#2 metric', better=None, column=None, columns=None, day_first=None,
  decimal=None, encoding=None, frame_or_path, means=None, metric=None, needs frame_or_path, records=None,
  settings=(), sheet=None, study=None]
python update_stats(): ['#1 state', '#2 model_a', '#3 model_b', '#4 winner', model_a, model_b, needs
    model_a, needs model_b, needs state, needs winner, state, winner]
rlboard: [--help, --version, -h]
rlboard agent: ['#1', --agent=None, --allow-partial, --baseline=None, --column takes several, --column=None,
  --day-first, --decimal takes comma, --decimal takes point, --decimal=None, --encoding=None, --fail-on
    takes several, --fail-on=None, --higher-is-better, --json, --lower-is-better, --means takes several,
  --means=None, --month-first, --project=None, --records=None, --sheet=None, 'needs #1']
rlboard agent --json: [avg_action_value, avg_success_rate, avg_user_rating, callers, comparison, cost,
  crashed_episodes, episodes, executions, failed_model_calls, failing_actions, findings, first_call,
  has_sessions, input_tokens, last_call, model_calls, notes, outcomes, output_tokens, pass_k, pass_rates,
  problems, progress, readings, releases, skipped, success_rate, successful_episodes, tools, total_policies,
  total_tools, unchecked, unended_episodes, unjudged_episodes]
rlboard agent --json comparison: [causes, changes, headline, new, notes, old, tasks, unchecked, verdict,
  withdrawn]
rlboard agent --json comparison.causes[]: [after, before, error, tool, what]
rlboard agent --json comparison.changes[]: [after, before, ci_lower, ci_upper, is_clear, measure]
rlboard agent --json findings[]: [advice, after, at, before, brief, calls, kind, message, metric,
  recovered_at, severity, since, tool, until]
rlboard agent --json outcomes[]: [episodes, mean_calls, mean_reward, outcome]
rlboard agent --json pass_rates[]: [k, rate, release, tasks]
rlboard agent --json progress: [episodes, fell_from, now, outcome, shares, start]
rlboard agent --json readings[]: [basis, better, columns, doubts, format, kind, left_out, means, name,
  records, rows, summary]
rlboard agent --json releases[]: [against_best, best, cost, episodes, input_tokens, known_outcomes,
  levels, median_time_ms, name, output_tokens, replaced, success_lower, success_rate, success_upper,
  verdict]
rlboard agent --json releases[].levels[]: [ci_lower, ci_upper, measure, value]
rlboard agent --json tools[]: [avg_execution_time_ms, avg_user_rating, median_time_ms, p95_time_ms,
  success_lower, success_rate, success_upper, tool_name, total_calls]
rlboard agent --json unchecked[]: [is_partial, kind, reason]
rlboard compare: ['#1', '#1 repeats', --at=None, --by=None, --column takes several, --column=None,
  --day-first, --decimal takes comma, --decimal takes point, --decimal=None, --encoding=None, --figure=None,
  --group takes several, --group=None, --higher-is-better, --json, --lower-is-better, --means takes
    several, --means=None, --metric=None, --month-first, --records=None, --rounds=5000, --seed=0,
  --sheet=None, --where takes several, --where=None, --x=None]
rlboard compare --json: [best, better, groups, metric, mixed, notes, pairs, readings, stretch, warnings,
  x]
rlboard compare --json groups[]: [ci_lower, ci_upper, curve, died_early, diverged, iqm, mean, name,
  results, runs, settings]
rlboard compare --json groups[].curve: [lower, upper, x, y]
rlboard compare --json pairs[]: [a, b, ci_lower, ci_upper, difference, improvement_lower, improvement_upper,
  less_stable, more_seeds, probability_of_improvement, winner]
rlboard compare --json readings[]: [basis, better, columns, doubts, format, kind, left_out, means,
  name, records, rows, summary]
rlboard curve: ['#1', '#1 repeats', --allow-partial, --arena takes several, --arena=None, --by=None,
  --checkpoints=None, --column takes several, --column=None, --day-first, --decimal takes comma, --decimal
    takes point, --decimal=None, --encoding=None, --evals takes several, --evals=None, --fail-on takes
    clip_saturation, --fail-on takes collapse, --fail-on takes collapsed, --fail-on takes dead_component,
  --fail-on takes declining, --fail-on takes entropy_collapse, --fail-on takes entropy_explosion,
  --fail-on takes gradient_spike, --fail-on takes improving, --fail-on takes kl_drift, --fail-on takes
    kl_spike, --fail-on takes length_growth, --fail-on takes no_signal, --fail-on takes non_finite,
  --fail-on takes plateau, --fail-on takes restart, --fail-on takes sampler_gap, --fail-on takes several,
  --fail-on takes suspected_hacking, --fail-on takes truncated_completions, --fail-on takes unclear,
  --fail-on takes zero_loss, --fail-on=None, --higher-is-better, --json, --lower-is-better, --means
    takes several, --means=None, --metric=None, --month-first, --png=None, --records=None, --sheet=None,
  --watch, --x=None, 'needs #1']
rlboard curve --json: [checkpoint_notes, checkpoints, failures, readings, runs]
rlboard curve --json checkpoints[]: [arena, checkpoints, findings, headline, run]
rlboard curve --json checkpoints[].checkpoints[]: [best, ci_lower, ci_upper, model, rating, reward,
  scale, step, tied]
rlboard curve --json checkpoints[].findings[]: [advice, at, kind, message, metric, severity]
rlboard curve --json readings[]: [basis, better, columns, doubts, format, kind, left_out, means, name,
  records, rows, summary]
rlboard curve --json runs[]: [best, best_at, findings, is_judged, keep, last10, levels, mean, media,
  metric, metrics, name, notes, outcome, points, problems, reason, settings, settled_at, skipped,
  slope, story, trend, unchecked, unchecked_kinds, verdict, x]
rlboard curve --json runs[].findings[]: [advice, at, kind, message, metric, severity]
rlboard curve --json runs[].levels: [best, now, start]
rlboard describe: ['#1', '#1 repeats', --column takes several, --column=None, --day-first, --decimal
    takes comma, --decimal takes point, --decimal=None, --encoding=None, --higher-is-better, --json,
  --lower-is-better, --means takes several, --means=None, --month-first, --records=None, --save, --sheet=None,
  'needs #1']
rlboard describe --json: [sources]
rlboard describe --json sources[]: [basis, better, columns, doubts, format, kind, left_out, means,
  name, records, rows, summary]
rlboard explain: ['#1', '#1 repeats', --allow-partial, --column takes several, --column=None, --day-first,
  --decimal takes comma, --decimal takes point, --decimal=None, --encoding=None, --fail-on takes several,
  --fail-on=None, --higher-is-better, --json, --lower-is-better, --means takes several, --means=None,
  --month-first, --records=None, --sheet=None, 'needs #1']
rlboard explain --json: [failures, readings, runs]
rlboard explain --json readings[]: [basis, better, columns, doubts, format, kind, left_out, means,
  name, records, rows, summary]
rlboard explain --json runs[]: [all_right, all_wrong, checked, components, evaluation_samples, findings,
  groups, length_correlation, name, never_solved, notes, phrases, prompts, repeating, samples, steps,
  teaches_nothing, tied_groups, truncated, without_text]
rlboard explain --json runs[].findings[]: [advice, at, kind, message, metric, severity]
rlboard explain --json runs[].phrases[]: [earns, examples, kind, part, search, share_now, share_start,
  shares, since, steps, text]
rlboard import: ['#1', '#1 repeats', --column takes several, --column=None, --day-first, --decimal
    takes comma, --decimal takes point, --decimal=None, --encoding=None, --higher-is-better, --json,
  --lower-is-better, --means takes several, --means=None, --month-first, --project='default', --records=None,
  --sheet=None, 'needs #1']
rlboard import --json: [datasets, failures, passed_over, readings, unused]
rlboard import --json datasets[]: [area, files, format, home, is_refused, modified, name, reading,
  records, remarks, skipped]
rlboard import --json datasets[].reading: [basis, better, columns, doubts, format, kind, left_out,
  means, name, records, rows, summary]
rlboard import --json readings[]: [basis, better, columns, doubts, format, kind, left_out, means,
  name, records, rows, summary]
rlboard prune: [--dry-run, --json, --older-than=None, --project takes several, --project=None, --superseded,
  --yes]
rlboard prune --json: [notes, projects, removed]
rlboard prune --json projects[]: [datasets, idempotency_keys, paths, project, still_followed, superseded_bytes,
  superseded_records, whole_project]
rlboard prune --json projects[].datasets[]: [bytes, files, modified, name, on_disk, records]
rlboard prune --json projects[].still_followed[]: [bytes, files, modified, name, on_disk, records]
rlboard rank: ['#1', '#1 repeats', --a-wins=None, --a=None, --anchor takes several, --anchor=None,
  --audit, --b-wins=None, --b=None, --blind-sheet=None, --ci takes auto, --ci takes bootstrap, --ci
    takes none, --ci takes sandwich, --ci='auto', --cluster=None, --column takes several, --column=None,
  --control takes several, --control=None, --day-first, --decimal takes comma, --decimal takes point,
  --decimal=None, --encoding=None, --higher-is-better, --json, --lower-is-better, --means takes several,
  --means=None, --min-battles=0, --models=None, --month-first, --next, --pair=None, --people takes
    several, --people=None, --records=None, --rounds=1000, --scores=None, --seed=0, --sheet=None,
  --since=None, --swapped=None, --tie takes several, --tie=None, --until=None, --weight=None, --where
    takes several, --where=None, --winner=None, 'needs #1']
rlboard rank --json: [audit, battles, ci, conditions, controls, disagreement, headline, models, notes,
  plan, readings, skipped, skipped_rows]
rlboard rank --json audit: [checks, cycles, first_position_ci_lower, first_position_ci_upper, first_position_win_rate,
  headline, judges, notes, validation, votes_to_swap_top]
rlboard rank --json audit.checks[]: [figures, key, legend, needs, sentence, settled, status, title]
rlboard rank --json audit.checks[].figures[]: [count, flagged, high, low, name, reference, value]
rlboard rank --json audit.checks[].legend: [count, line, name, reference, unit, value]
rlboard rank --json audit.judges[]: [ci_lower, ci_upper, decided, first_position_win_rate, name]
rlboard rank --json audit.validation[]: [agreement, agreement_interval, battles, confusion, differences,
  differing, judge, kappa, kappa_interval, leader, people_agreement, people_agreement_interval, people_kappa,
  people_kappa_interval, people_leader, ratings, same_leader, top_pair, trust, win_rates]
rlboard rank --json audit.validation[].differences[]: [a, b, judge, people, prompt]
rlboard rank --json audit.validation[].ratings[]: [corrected, judge, name, people]
rlboard rank --json audit.validation[].ratings[].corrected: [high, low, value]
rlboard rank --json audit.validation[].ratings[].judge: [high, low, value]
rlboard rank --json audit.validation[].ratings[].people: [high, low, value]
rlboard rank --json audit.validation[].top_pair: [ahead, behind, gap, more_votes]
rlboard rank --json audit.validation[].top_pair.gap: [high, low, value]
rlboard rank --json audit.validation[].win_rates[]: [a, b, battles, corrected, judge, people]
rlboard rank --json audit.validation[].win_rates[].corrected: [high, low, value]
rlboard rank --json audit.validation[].win_rates[].judge: [high, low, value]
rlboard rank --json audit.validation[].win_rates[].people: [high, low, value]
rlboard rank --json ci: [by_prompt, cluster, clusters, method, rounds, seed]
rlboard rank --json controls[]: [ci_lower, ci_upper, column_a, column_b, value]
rlboard rank --json models[]: [ci_lower, ci_upper, fixed, group, losses, name, organisation, rank,
  rank_best, rank_worst, rating, status, tier, ties, uncontrolled_rank, uncontrolled_rating, wins]
rlboard rank --json plan: [budget, headline, neighbours, notes, pairs]
rlboard rank --json plan.neighbours[]: [battles, gap, lower, outlook, upper]
rlboard rank --json plan.pairs[]: [a, b, battles, met, win_chance]
rlboard rank --json readings[]: [basis, better, columns, doubts, format, kind, left_out, means, name,
  records, rows, summary]
rlboard rank --json skipped_rows[]: [line, reason, source]
rlboard rebuild: ['#1', --column takes several, --column=None, --day-first, --decimal takes comma,
  --decimal takes point, --decimal=None, --encoding=None, --higher-is-better, --json, --lower-is-better,
  --means takes several, --means=None, --month-first, --records=None, --sheet=None, 'needs #1']
rlboard rebuild --json: [last_updated, models, skipped, total_battles, written]
rlboard rebuild --json models[]: [ci_lower, ci_upper, elo, losses, ties, wins]
rlboard report: ['#1', '#1 repeats', --a-wins=None, --a=None, --anchor takes several, --anchor=None,
  --apart, --audit, --b-wins=None, --b=None, --ci takes auto, --ci takes bootstrap, --ci takes none,
  --ci takes sandwich, --ci='auto', --cluster=None, --column takes several, --column=None, --completions,
  --control takes several, --control=None, --day-first, --decimal takes comma, --decimal takes point,
  --decimal=None, --encoding=None, --higher-is-better, --lower-is-better, --means takes several, --means=None,
  --min-battles=0, --models=None, --month-first, --output=None, --pair=None, --people takes several,
  --people=None, --records=None, --rounds=1000, --scores=None, --seed=0, --sheet=None, --since=None,
  --swapped=None, --tie takes several, --tie=None, --title='', --together, --until=None, --weight=None,
  --where takes several, --where=None, --winner=None, -o=None, 'needs #1', needs --output]
rlboard score: ['#1', '#1 repeats', --allow-partial, --baseline=None, --cluster=None, --column takes
    several, --column=None, --day-first, --decimal takes comma, --decimal takes point, --decimal=None,
  --encoding=None, --fail-on takes several, --fail-on takes worse, --fail-on=None, --higher-is-better,
  --history, --item=None, --json, --lower-is-better, --markdown, --means takes several, --means=None,
  --model=None, --month-first, --records=None, --score=None, --sheet=None, --watch, 'needs #1']
rlboard score --json: [baseline, benchmarks, failures, notes, readings, standings]
rlboard score --json benchmarks[]: [against_baseline, baseline, better, cluster, columns, failing_actions,
  finished, headline, history, is_share, items, metric, metrics, models, name, notes, pairs]
rlboard score --json benchmarks[].against_baseline[]: [against_best, best, broke, ci_lower, ci_upper,
  difference, fixed, flaky, model, previous, recovered_in, verdict]
rlboard score --json benchmarks[].history[]: [against_best, best, broke, ci_lower, ci_upper, difference,
  fixed, flaky, model, previous, recovered_in, verdict]
rlboard score --json benchmarks[].models[]: [ci_lower, ci_upper, cost, errors, evaluated, finished,
  items, missing, name, off_scale, pass_at_k, pass_k, samples, score, stderr, tokens, unscored]
rlboard score --json benchmarks[].pairs[]: [a, b, ci_lower, ci_upper, deciding_p, difference, finished,
  gained, items, items_needed, lost, more_items, p, stderr, stopping, winner, with_errors_failed,
  without_errors]
rlboard score --json readings[]: [basis, better, columns, doubts, format, kind, left_out, means, name,
  records, rows, summary]
rlboard score --json standings[]: [baseline, better_on, model, overall, unexamined, worse_on]
rlboard serve: ['#1', '#1 repeats', --column takes several, --column=None, --day-first, --decimal
    takes comma, --decimal takes point, --decimal=None, --demo, --encoding=None, --higher-is-better,
  --host='127.0.0.1', --lower-is-better, --means takes several, --means=None, --month-first, --no-auth,
  --port=8501, --project=None, --records=None, --sheet=None]
rlboard sweep: ['#1', '#1 repeats', --column takes several, --column=None, --day-first, --decimal
    takes comma, --decimal takes point, --decimal=None, --encoding=None, --higher-is-better, --json,
  --lower-is-better, --means takes several, --means=None, --metric=None, --month-first, --records=None,
  --setting takes several, --setting=None, --sheet=None, --study=None, 'needs #1']
rlboard sweep --json: [better, doubtful, expected, headline, is_noise_measured, keep, metric, noise,
  notes, readings, rerun, settings, task, trials]
rlboard sweep --json readings[]: [basis, better, columns, doubts, format, kind, left_out, means, name,
  records, rows, summary]
rlboard sweep --json settings[]: [best_range, best_values, fit, importance, look, matters, name, scale]
rlboard sweep --json trials[]: [is_run, mean, name, result, seeds, settings, state, tied_with_best]
settings: ['API_BASE_URL=''http://localhost:8080''', API_TOKEN=None, DATABASE_URL=None, RLBOARD_CACHE_MB=1024,
  RLBOARD_CORS_ORIGINS='', RLBOARD_DAY_FIRST=None, RLBOARD_DECIMAL takes comma, RLBOARD_DECIMAL takes
    point, RLBOARD_DECIMAL=None, RLBOARD_ENCODING=None, RLBOARD_KEEP_TOOL_CONTENT=False, RLBOARD_NO_AUTH=False,
  RLBOARD_PATHS='', RLBOARD_PUBLIC_URL=None, RLBOARD_QUIET_MINUTES=10, RLBOARD_READ_TOKEN=None, RLBOARD_SERVERS='',
  RLBOARD_SHEET=None, RLBOARD_STORE, RLBOARD_TOKEN=None, RLBOARD_WEBHOOK_URL=None, RLBOARD_WRITE_TOKEN=None,
  RL_ENABLED=True, RL_KEYWORDS=None, RL_REWARD takes calls, RL_REWARD takes outcome, RL_REWARD=None]
